# With `fill`, a column's first values open no version. Under `track_columns`, neither does any column that is not listed.
table source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true, new_columns: fill }

load
id,v
1,a
2,b
---

load
id,v,w
1,a,x
2,B,y
---
run 2, bronze.t: rows_read 2, rows_written 3, updated 1, unchanged 1
  note: schema: added: w (string)
  warning: drift

load
id,v,w
1,a,X
2,B,y
---
run 3, bronze.t: rows_read 2, rows_written 2, updated 1, unchanged 1

table source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true, track_columns: [v] }

load
id,v,w,more
1,a,xx,1
2,c,y,2
---
run 4, bronze.t: rows_read 2, rows_written 3, updated 1, unchanged 1
  note: schema: added: more (bigint)
  warning: drift

query SELECT id, v, w, more, _valid_from FROM t
---
id | v | w    | more | _valid_from
1  | a | x    | NULL | run 1
1  | a | xx   | 1    | run 3
2  | B | y    | NULL | run 2
2  | b | NULL | NULL | run 1
2  | c | y    | 2    | run 4

table source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true, track_columns: [vv] }

apply
---
run 5, bronze.t: failed
error: bronze.t: SchemaError: in.csv: the table has no column `vv`, which track_columns names
  help: did you mean `v`?
Nothing was written.
exit code 1
