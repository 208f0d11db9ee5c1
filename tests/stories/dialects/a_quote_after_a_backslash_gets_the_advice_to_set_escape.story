# A quote after a backslash gets the advice to set escape.
table business_key: [id], strategy: scd2, merge: { snapshot: true }

load
id,v
1,"say \"hi\""
---
run 1, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column v: the quote that opens `"say \"hi\""` is not closed at the end of a field
  help: if a backslash escapes the quotes in this file, set `escape: "\\"` on the system
Nothing was written.
exit code 1

system type: csv, path: in.csv, escape: "\\"

apply
---

query SELECT v FROM t
---
v
say "hi"
