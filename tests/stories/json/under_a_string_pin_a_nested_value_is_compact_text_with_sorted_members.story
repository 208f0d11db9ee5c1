# Under a string pin a nested value is compact text with sorted members.
system type: json, path: in.json
table business_key: [id], strategy: scd2

load
{"id": 1, "m": {"b": [1.50, 12345678901234567890123], "a": "\u00e4"}} {"id": 2, "m": "x"} {"id": 3, "m": 4}
---
run 1, bronze.t: failed
error: bronze.t: SourceError: in.json: row 2: column m: `"x"` is of another kind than the values before it
  help: a column holds objects, lists or plain values, not a mix; correct the extract, or keep its JSON text with `columns: { m: string }`
Nothing was written.
exit code 1

table business_key: [id], strategy: scd2, columns: { m: string }

apply
---

query SELECT m FROM t
---
m
x
{"a":"ä","b":[1.50,12345678901234567890123]}
4

load
{"id":1,"m":{"a":"ä","b":[ 1.50,12345678901234567890123 ]}}
---
run 3, bronze.t: rows_read 1, unchanged 1
