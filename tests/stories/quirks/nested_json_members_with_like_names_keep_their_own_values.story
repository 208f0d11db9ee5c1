# Nested JSON members with like names keep their own values.
system type: json, path: in.json
table business_key: [id], strategy: scd2

load
{"id": 1, "a": {"x": 1, " x": 2}}
---

load
{"id": 1, "a": {" x": 2, "x": 1}}
---
run 2, bronze.t: rows_read 1, unchanged 1

query SELECT a FROM t
---
a
{"x":1," x":2}

load
{"id": 1, "b": {"y": 1}}
{"id": 2, "b": {"Y": 2}}
---
run 3, bronze.t: failed
error: bronze.t: SchemaError: in.json: column b: it has the members `y` and `Y`, which a table cannot tell apart
  help: have them delivered in one spelling, or exclude the column
Nothing was written.
exit code 1

unchanged bronze.t
