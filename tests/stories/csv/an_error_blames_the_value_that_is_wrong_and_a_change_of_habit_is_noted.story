# An error blames the value that is wrong and a change of habit is noted.
table business_key: [id], strategy: scd1, columns: { p: "decimal(10,2)" }

load
id,p
1,1.125
2,3.99
---
run 1, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column p: `1.125` does not fit the column's type, decimal(10,2)
  help: correct the extract, or pin the column to string with `columns: { p: string }`; a decimal type with enough digits also holds it, unless `decimal` names another mark
Nothing was written.
exit code 1

load
id,p
1,1.125
---
run 2, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column p: `1.125` does not fit the column's type, decimal(10,2)
  help: correct the extract, or pin the column to string with `columns: { p: string }`; a decimal type with enough digits also holds it, unless `decimal` names another mark
Nothing was written.
exit code 1

load
id,v
A,a
id,v
B,b
---
run 3, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 3: the header comes again
  help: several exports seem to be joined in one file; deliver them as files of a folder, or with one header
Nothing was written.
exit code 1

load
id,day
1,13/01/2026
---

load
id,day
1,01/13/2026
---
run 5, bronze.t: rows_read 1, unchanged 1
  note: day and month are in another order than in earlier files; set `date_format` if it must stay the same
  warning: reading
