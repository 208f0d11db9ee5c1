# Surrogate keys go up in key order and survive --init.
table business_key: [id], strategy: scd1, surrogate_key: sk

load
id,v
30,a
4,b
---

load
id,v
30,z
7,c
---

query SELECT sk, id FROM t
---
sk | id
1  | 4
2  | 30
3  | 7

apply --init
---
run 3, bronze.t: init, rows_read 2, rows_written 2, inserted 2
  note: init: 3 row(s) were replaced; to get them back: pipetree restore --select bronze.t --to-run <run 2>

query SELECT sk, id FROM t
---
sk | id
4  | 7
5  | 30

load
id,SK
1,1
---
run 4, bronze.t: failed
error: bronze.t: SchemaError: in.csv: the extract has a column SK, which is the name of the surrogate_key
  help: give `surrogate_key` another name, or rename or exclude the column
Nothing was written.
exit code 1
