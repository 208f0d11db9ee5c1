# A nested part is undecided until its first values.
system type: json, path: in.json
table business_key: [id], strategy: scd2, schema_policy: evolve

load
{"id": 1, "a": {"b": [], "c": null, "d": {}, "e": "x"}, "o": {}}
---

load
{"id": 1, "a": {"b": [], "c": null, "d": {}, "e": "x"}, "o": {}}
---
run 2, bronze.t: rows_read 1, unchanged 1

load
{"id": 2, "a": {"b": [{"x": null}], "c": 4}, "o": {"k": true}}
---

load
{"id": 3, "a": {"b": [{"x": 1.5}], "d": [true]}, "o": null}
---

columns
---
id (bigint), a (struct<b: list<struct<x: double>>, c: bigint, d: list<boolean>, e: string>), o (struct<k: boolean>)

query SELECT id, a['b'][1]['x'] AS x, a['c'] AS c, a['e'] AS e FROM t
---
id | x    | c    | e
1  | NULL | NULL | x
2  | NULL | 4    | NULL
3  | 1.5  | NULL | NULL

load
{"id": 4, "a": {"e": 5}, "o": null}
---
run 5, bronze.t: failed
error: bronze.t: SchemaError: in.json: column a.e: it is a bigint here, and was a string
  help: correct the extract, or pin one type for both, such as `columns: { a: string }`
Nothing was written.
exit code 1

query --after-run <run 1> SELECT id, a['c'] AS c FROM t
---
id | c
1  | NULL

# Deciding a part is no drift, so the policy `fail` lets it pass too.
restart
system type: json, path: in.json
table business_key: [id], strategy: scd2, schema_policy: fail

load
{"id": 1, "a": {"b": [], "c": null, "d": {}, "e": "x"}, "o": {}}
---

load
{"id": 1, "a": {"b": [], "c": null, "d": {}, "e": "x"}, "o": {}}
---
run 2, bronze.t: rows_read 1, unchanged 1

load
{"id": 2, "a": {"b": [{"x": null}], "c": 4}, "o": {"k": true}}
---

load
{"id": 3, "a": {"b": [{"x": 1.5}], "d": [true]}, "o": null}
---

columns
---
id (bigint), a (struct<b: list<struct<x: double>>, c: bigint, d: list<boolean>, e: string>), o (struct<k: boolean>)

query SELECT id, a['b'][1]['x'] AS x, a['c'] AS c, a['e'] AS e FROM t
---
id | x    | c    | e
1  | NULL | NULL | x
2  | NULL | 4    | NULL
3  | 1.5  | NULL | NULL

load
{"id": 4, "a": {"e": 5}, "o": null}
---
run 5, bronze.t: failed
error: bronze.t: SchemaError: in.json: column a.e: it is a bigint here, and was a string
  help: correct the extract, or pin one type for both, such as `columns: { a: string }`
Nothing was written.
exit code 1

query --after-run <run 1> SELECT id, a['c'] AS c FROM t
---
id | c
1  | NULL
