# An added column is compared at once and a removed one no longer.
table business_key: [id], strategy: scd2

load
id,v
1,a
2,b
---

load
tier,id,v
7,1,a
,2,b
---
run 2, bronze.t: rows_read 2, rows_written 2, updated 1, unchanged 1
  note: schema: added: tier (bigint)
  warning: drift

load
id,v
1,a
2,b
---
run 3, bronze.t: rows_read 2, unchanged 2
  note: schema: removed: tier
  warning: drift

unchanged bronze.t

load
id,v,w
1,z,
---

query SELECT id, v, tier, _is_current FROM t
---
id | v | tier | _is_current
1  | a | 7    | false
1  | a | NULL | false
1  | z | NULL | true
2  | b | NULL | true
