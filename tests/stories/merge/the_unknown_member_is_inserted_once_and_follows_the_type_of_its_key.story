# The unknown member is inserted once and follows the type of its key.
table business_key: [id, day, code], strategy: scd2, unknown_member: true, surrogate_key: sk,
      merge: { snapshot: true }

load
id,day,code,v
---

load
id,day,code,v
5,2026-01-01,x,a
6,,x,b
---
run 2, bronze.t: rows_read 2, rows_written 1, null_keys_dropped 1, inserted 1
  note: 1 NULL-key row(s) dropped

apply
---
unchanged bronze.t

query SELECT sk, id, day, code, v, _execution_id FROM t
---
sk | id | day        | code | v    | _execution_id
-1 | -1 | 1900-01-01 | NULL | NULL | run 1
1  | 5  | 2026-01-01 | x    | a    | run 2

pipetree verify
---
