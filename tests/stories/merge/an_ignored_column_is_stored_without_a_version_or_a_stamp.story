# An ignored column is stored without a version or a stamp.
table business_key: [id], strategy: scd2, merge: { ignore_columns: [SEEN] }

load
id,v,seen
1,a,1
---

load
id,v,seen
1,a,2
---
run 2, bronze.t: rows_read 1, rows_written 1, unchanged 1

query SELECT seen, _execution_id FROM t
---
seen | _execution_id
2    | run 1

load
id,v,seen
1,b,3
---

query SELECT v, seen FROM t
---
v | seen
a | 2
b | 3

table business_key: [id], strategy: scd2, merge: { ignore_columns: [sean] }

apply
---
run 4, bronze.t: failed
error: bronze.t: SchemaError: in.csv: the table has no column `sean`, which ignore_columns names
  help: did you mean `seen`?
Nothing was written.
exit code 1
