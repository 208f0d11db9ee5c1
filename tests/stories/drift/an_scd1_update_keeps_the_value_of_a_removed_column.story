# An scd1 update keeps the value of a removed column.
table business_key: [id], strategy: scd1

load
id,v,old
1,a,x
---

load
id,v
1,b
2,c
---

query SELECT id, v, old FROM t
---
id | v | old
1  | b | x
2  | c | NULL

load
id,v,old
1,b,
---
run 3, bronze.t: rows_read 1, rows_written 1, updated 1
