system type: json, path: in.json
table strategy: replace

load
[{"id": 1, "message": "Hello"}]
---

load
{"message": "Unauthorized"}
---
run 2, bronze.t: failed
error: bronze.t: SchemaError: in.json: it is one object with few of the table's columns, id, message
  it has: message
  help: it may be an error page; have it delivered again, or replace the table with it by running with --init
Nothing was written.
exit code 1

untouched bronze.t

apply --init
---

query SELECT message FROM t
---
message
Unauthorized
