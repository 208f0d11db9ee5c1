# `records` names the rows inside an envelope.
system type: json, path: in.json, records: data.items
table business_key: [id], strategy: scd2, merge: { snapshot: true }

load
{"items": [{"id": 9}], "data": {"count": 2, "items": [{"id": 1}, {"id": 2}]}, "next": null}
---

query SELECT id FROM t
---
id
1
2

load
{"data": {"items": [{"id": 1}]}}
{"data.items": [{"id": 2}]}
---
run 2, bronze.t: rows_read 2, unchanged 2

load
{"error": "expired"}
---
run 3, bronze.t: failed
error: bronze.t: SourceError: in.json has no array where `records` says: the object with [error] has no `data.items` at line 1 column 20
  help: check the delivery, and that `records` is the path to the rows, such as data.items
Nothing was written.
exit code 1

unchanged bronze.t

load
{"data": {"items": null}}
---
run 4, bronze.t: failed
error: bronze.t: SourceError: in.json has no array where `records` says: invalid type: null, expected an array at line 1 column 23
  help: check the delivery, and that `records` is the path to the rows, such as data.items
Nothing was written.
exit code 1

unchanged bronze.t

load
[{"id": 1}]
---
run 5, bronze.t: failed
error: bronze.t: SourceError: in.json has no array where `records` says: invalid type: sequence, expected an object at line 1 column 1
  help: check the delivery, and that `records` is the path to the rows, such as data.items
Nothing was written.
exit code 1

unchanged bronze.t

load
{"data": {"items": [{"id": 1}, {"id": 2}]
---
run 6, bronze.t: failed
error: bronze.t: SourceError: in.json is not whole JSON: EOF while parsing an object at line 2 column 0
  help: have it delivered again, as one object to a line or one array of objects, in UTF-8
Nothing was written.
exit code 1

unchanged bronze.t
