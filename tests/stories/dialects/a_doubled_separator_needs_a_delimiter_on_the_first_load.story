# A doubled separator needs a delimiter on the first load.
table business_key: [id], strategy: scd1

load
id||v
1||a
---
run 1, bronze.t: failed
error: bronze.t: SourceError: in.csv: each separator in the header is doubled
  help: set `delimiter: "||"` on the system; or `delimiter: "|"`, if there are unnamed columns between the others
Nothing was written.
exit code 1

system type: csv, path: in.csv, delimiter: "||"

apply
---

columns
---
id (bigint), v (string)

# The other reading of the same file.
restart
table business_key: [id], strategy: scd1

load
id||v
1||a
---
run 1, bronze.t: failed
error: bronze.t: SourceError: in.csv: each separator in the header is doubled
  help: set `delimiter: "||"` on the system; or `delimiter: "|"`, if there are unnamed columns between the others
Nothing was written.
exit code 1

system type: csv, path: in.csv, delimiter: "|"

apply
---

columns
---
id (bigint), column_2 (string), v (string)
