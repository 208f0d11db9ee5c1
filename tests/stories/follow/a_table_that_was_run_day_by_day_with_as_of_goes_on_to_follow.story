# A table that was run day by day with --as-of goes on to follow.
write dim.sql
SELECT id, v FROM t WHERE _is_current
---

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    dim: { logic: dim.sql, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk, follow_dates: false }
---

write in/t_2025-03-01.csv
id,v
1,a
2,x
---

apply --as-of 2025-03-01
---
run 1, bronze.t as of 2025-03-01: rows_read 2, rows_written 2, inserted 2
run 1, bronze.dim as of 2025-03-01: rows_read 2, rows_written 2, inserted 2

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    dim: { logic: dim.sql, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
---

write in/t_2025-03-02.csv
id,v
1,b
2,x
---

write in/t_2025-03-03.csv
id,v
1,c
2,y
---

apply
---
run 2, bronze.t as of 2025-03-02: rows_read 2, rows_written 2, updated 1, unchanged 1
run 2, bronze.t as of 2025-03-03: rows_read 2, rows_written 4, updated 2
run 2, bronze.dim as of 2025-03-02: rows_read 2, rows_written 2, updated 1, unchanged 1
run 2, bronze.dim as of 2025-03-03: rows_read 2, rows_written 4, updated 2

query SELECT id, v, _valid_from, _valid_to FROM dim
---
id | v | _valid_from          | _valid_to
1  | a | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
1  | b | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
1  | c | 2025-03-03T00:00:00Z | NULL
2  | x | 2025-03-01T00:00:00Z | 2025-03-03T00:00:00Z
2  | y | 2025-03-03T00:00:00Z | NULL

apply --select t --redo-from 2025-03-01
---
run 3, bronze.t as of 2025-03-01: init, rows_read 2, rows_written 2, inserted 2
  note: put back to before 2025-03-01, to merge again from there
run 3, bronze.t as of 2025-03-02: rows_read 2, rows_written 2, updated 1, unchanged 1
run 3, bronze.t as of 2025-03-03: rows_read 2, rows_written 4, updated 2
run 3, bronze.dim: skipped

apply
---
run 4, bronze.t: succeeded
  note: no new extract; the last is of 2025-03-03
run 4, bronze.dim: restore
  note: the past of bronze.t up to 2025-03-01 has changed, and what this table has for that time stays as it is; --init rebuilds it
  note: redone from 2025-03-02, because the past of bronze.t has changed
  warning: history
run 4, bronze.dim as of 2025-03-02: rows_read 2, rows_written 2, updated 1, unchanged 1
run 4, bronze.dim as of 2025-03-03: rows_read 2, rows_written 4, updated 2

# The note comes once.
apply
---
run 5, bronze.t: succeeded
  note: no new extract; the last is of 2025-03-03
run 5, bronze.dim: succeeded
  note: no new date; the last is of 2025-03-03
