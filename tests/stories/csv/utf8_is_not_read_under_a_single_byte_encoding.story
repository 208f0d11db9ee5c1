system type: csv, path: in.csv, encoding: windows-1252

load
id,city
1,Zürich
---
run 1, bronze.t: failed
error: bronze.t: SourceError: in.csv is UTF-8, and the system's `encoding` is windows-1252
  help: remove `encoding`; if other files still need it, have this one saved in it, or with a byte order mark
Nothing was written.
exit code 1

system type: csv, path: in.csv
apply
---

query SELECT city FROM t
---
city
Zürich
