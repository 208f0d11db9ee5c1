# Later values of an ignored column never stand in for earlier ones.
write pipeline.yaml
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true, ignore_columns: [n] } }
    counted: { logic: counted.sql, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    named: { logic: named.sql, business_key: [id], strategy: scd2, merge: { snapshot: true } }
---

write counted.sql
SELECT id, n FROM t WHERE _is_current
---

write named.sql
SELECT id, v FROM t WHERE _is_current
---

write in/t_2025-03-01.csv
id,v,n
1,a,10
---

write in/t_2025-03-02.csv
id,v,n
1,a,20
---

write in/t_2025-03-03.csv
id,v,n
1,b,30
---

apply
---

query --as-of 2025-03-01 SELECT v, n FROM t
---
v | n
a | 10

pipetree history t --key id=1
---
2025-03-01  inserted in run <run 1>, from in/t_2025-03-01.csv
    v: a
2025-03-03  updated in run <run 1+>, from in/t_2025-03-03.csv
    v: a → b
    n: 20 → 30

pipetree vacuum --retain 0s
---

pipetree query 'SELECT n FROM t' --as-of 2025-03-01
---
error: bronze.t: vacuum has removed its state as of 2025-03-01; the oldest time left is 2025-03-02
  its own rows cannot tell, as they have later values of the ignored column(s) n
  help: leave those columns out of the query; a redo from its first date brings its past back, and `vacuum --retain` says how long that is kept
exit code 1

query --as-of 2025-03-01 SELECT v FROM t
---
v
a

apply --select counted --redo-from 2025-03-01
---
run 2, bronze.t: skipped
run 2, bronze.counted: failed
  note: input not refreshed: bronze.t
run 2, bronze.named: skipped
error: bronze.counted: TableError: it has to run from 2025-03-01 on, and vacuum has removed bronze.t as it was after 2025-03-01; the oldest date left is 2025-03-02
  its own rows cannot tell, as they have later values of the ignored column(s) n
  help: bring the parent's past back with a redo from its first date, `--select bronze.t --redo-from 2025-03-01`; or `pipetree apply --select bronze.counted --redo-from 2025-03-02` goes on from there and keeps what it has before
Nothing was written.
exit code 1

untouched bronze.counted

apply --select t --redo-from 2025-03-02
---
run 3, bronze.t: failed
run 3, bronze.counted: skipped
run 3, bronze.named: skipped
error: bronze.t: TableError: vacuum has removed the table's state from before 2025-03-02; the oldest date left to redo from is 2025-03-03
  its own rows cannot tell, as they have later values of the ignored column(s) n
  help: if all extracts are still there, `--select bronze.t --redo-from 2025-03-01` rebuilds the table from the first
Nothing was written.
exit code 1

untouched bronze.t

# This one does not read the column.
apply --select named --redo-from 2025-03-01
---

apply --select t --redo-from 2025-03-01
---

apply --select counted --redo-from 2025-03-01
---

query SELECT n FROM counted
---
n
10
20
30
