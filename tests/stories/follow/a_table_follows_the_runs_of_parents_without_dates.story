# A dimension that is added later has the times of its parent's runs, and so has a table over that dimension.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    rate: { source: { system: erp }, strategy: replace }
---

write rate.csv
factor
1
---

write t.csv
id,v
1,a
2,x
---

apply
---

write t.csv
id,v
1,b
2,x
---

apply
---

write rate.csv
factor
2
---

apply --select rate
---

write dim.sql
SELECT id, v FROM t WHERE _is_current
---

write priced.sql
SELECT id, v, factor FROM dim CROSS JOIN rate WHERE _is_current AND id = 1
---

write pipeline.yaml
systems: { erp: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    rate: { source: { system: erp }, strategy: replace }
    dim: { logic: dim.sql, follow_dates: true, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
    priced: { logic: priced.sql, business_key: [id], strategy: scd2 }
---

apply --select dim,priced
---

query SELECT sk, id, v, _valid_from, _valid_to FROM dim
---
sk | id | v | _valid_from | _valid_to
1  | 1  | a | run 1       | run 2
2  | 2  | x | run 1       | NULL
3  | 1  | b | run 2       | NULL

query SELECT v, factor, _valid_from, _valid_to FROM priced
---
v | factor | _valid_from | _valid_to
a | 1      | run 1       | run 2
b | 1      | run 2       | run 3
b | 2      | run 3       | NULL

# A corrected query is applied to the past, and each version keeps its surrogate key.
write dim.sql
SELECT id, upper(v) AS v FROM t WHERE _is_current
---

apply --select dim,priced --redo-from 2020-01-01
---

query SELECT sk, id, v, _valid_from, _valid_to FROM dim
---
sk | id | v | _valid_from | _valid_to
1  | 1  | A | run 1       | run 2
2  | 2  | X | run 1       | NULL
3  | 1  | B | run 2       | NULL

# A restore of the parent takes its followers back too.
pipetree restore --select t --to-run <run 1>
---

apply --select dim,priced
---

query SELECT v, factor, _valid_from, _valid_to FROM priced
---
v | factor | _valid_from | _valid_to
A | 1      | run 1       | run 3
A | 2      | run 3       | NULL

# After the parent's --init, the dimension has the only copy of that past.
apply --select t --init
---

apply --select dim
---
run 9, bronze.t: skipped
run 9, bronze.rate: skipped
run 9, bronze.dim: failed
  note: input not refreshed: bronze.t
run 9, bronze.priced: skipped
error: bronze.dim: TableError: bronze.t has been loaded anew, and this table may hold the only copy of its past
  help: `pipetree apply --select bronze.dim --init` rebuilds it from what the parents have now; `pipetree apply --select bronze.dim --redo-from DATE` keeps what it has before that date
Nothing was written.
exit code 1

apply --select dim --redo-from 2020-01-01
---
run 10, bronze.t: skipped
run 10, bronze.rate: skipped
run 10, bronze.dim: failed
  note: input not refreshed: bronze.t
run 10, bronze.priced: skipped
error: bronze.dim: TableError: bronze.t no longer has <run 1>, and a redo from 2020-01-01 would drop what may be the only copy
  help: `pipetree apply --select bronze.dim --redo-from <run 8>` keeps what it has before that date; `pipetree apply --select bronze.dim --init` gives it up
Nothing was written.
exit code 1

query SELECT sk, id, v, _valid_from, _valid_to FROM dim
---
sk | id | v | _valid_from | _valid_to
1  | 1  | A | run 1       | NULL
2  | 2  | X | run 1       | NULL
