system type: json, path: in.json
table business_key: [id], strategy: scd1

load
{"id": 1, "hold": "fraud", "address": {"city": "Oslo", "floor": 2}}
---

load
{"id": 1, "address": {"city": "Oslo"}}
---
run 2, bronze.t: rows_read 1, rows_written 1, updated 1

query SELECT hold, address['floor'] AS floor FROM t
---
hold | floor
NULL | NULL

load
{"id": 1, "adress": {"city": "Oslo"}}
---
run 3, bronze.t: failed
error: bronze.t: SchemaError: in.json: this looks like a rename: the extract no longer has address, and now has adress
  help: if it is one, add `rename: { adress: address }` to the table; to accept it as a new column, pin it: `columns: { adress: string }`
Nothing was written.
exit code 1

untouched bronze.t
