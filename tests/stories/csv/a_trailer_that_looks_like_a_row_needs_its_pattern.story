system type: csv, path: in.csv, skip_last_rows: 1

load
id,qty
a,5
Z,1
---
run 1, bronze.t: failed
error: bronze.t: SourceError: in.csv: `skip_last_rows` would leave out `Z,1`, which looks like a row
  help: the file may be cut off, or lack its trailer: have it delivered again, or correct `skip_last_rows`; if that line is the trailer, give its pattern, as in `trailer: "^Z\\b"`
Nothing was written.
exit code 1

system type: csv, path: in.csv, skip_last_rows: 1, trailer: '^Z\b'
apply
---

load
id,qty
a,5
b,6
---
run 3, bronze.t: failed
error: bronze.t: SourceError: in.csv: it does not end with a line that `trailer` matches, so it is cut off
  help: have it delivered again, or correct `trailer` and `skip_last_rows`
Nothing was written.
exit code 1

untouched bronze.t

load
id,qty
a,5
b,6
Z,2
---

query SELECT id, qty FROM t
---
id | qty
a  | 5
b  | 6
