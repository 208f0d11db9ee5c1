# An envelope gets the advice to set records and may not have its rows twice.
system type: json, path: in.json
table business_key: [id], strategy: scd1

write in.json
{"data": {"items": [{"id": 1}, {"id": 2}]}}
---

pipetree apply
---
bronze.t: failed
Run <run 1>: 1 failed (bronze.t).
error: bronze.t: SourceError: in.json is one object, and may be an envelope around the rows
  help: if the rows are an array in it, set `records: data.items` on the system; if the object is a row, pin one of its members, as in `columns: { data: string }`
Nothing was written.
exit code 1

system type: json, path: in.json, records: data.items

apply
---
run 2, bronze.t: rows_read 2, rows_written 2, inserted 2

load
{"data": {"items": [{"id": 1}], "items": [{"id": 2}]}}
---
run 3, bronze.t: failed
error: bronze.t: SourceError: in.json has no array where `records` says: an object has `items` twice at line 1 column 40
  help: check the delivery, and that `records` is the path to the rows, such as data.items
Nothing was written.
exit code 1
