system type: json, path: in.json
table strategy: replace

load
{"count": 2, "items": [{"id": 1}, {"id": 2}]}
---
run 1, bronze.t: failed
error: bronze.t: SourceError: in.json is one object, and may be an envelope around the rows
  help: if the rows are an array in it, set `records: items` on the system; if the object is a row, pin one of its members, as in `columns: { count: string }`
Nothing was written.
exit code 1

system type: json, path: in.json, records: items
apply
---

query SELECT id FROM t
---
id
1
2
