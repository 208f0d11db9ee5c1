system type: csv, path: in.csv, header: [id, qty], skip_rows: 1

load
1,5
2,6
---
run 1, bronze.t: failed
error: bronze.t: SourceError: in.csv: `skip_rows` would leave out `1,5`, which looks like a row
  help: if the file has no header line, lower `skip_rows`; if that line is its header, give one of its names in `header`
Nothing was written.
exit code 1

system type: csv, path: in.csv, header: [id, qty]
apply
---

query SELECT id, qty FROM t
---
id | qty
1  | 5
2  | 6
