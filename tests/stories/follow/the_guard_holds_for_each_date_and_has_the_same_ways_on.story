# The guard holds for each date and has the same ways on.
write dim.sql
SELECT id, v FROM t WHERE _is_current AND v <> 'z'
---

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    dim: { logic: dim.sql, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
---

write in/t_2025-03-01.csv
id,v
1,a
2,a
3,a
---

write in/t_2025-03-02.csv
id,v
1,a
2,z
3,z
---

write in/t_2025-03-03.csv
id,v
1,b
2,a
3,a
---

apply
---
run 1, bronze.t as of 2025-03-01: rows_read 3, rows_written 3, inserted 3
run 1, bronze.t as of 2025-03-02: rows_read 3, rows_written 4, updated 2, unchanged 1
run 1, bronze.t as of 2025-03-03: rows_read 3, rows_written 6, updated 3
run 1, bronze.dim as of 2025-03-01: rows_read 3, rows_written 3, inserted 3
run 1, bronze.dim as of 2025-03-02: failed, rows_read 1
error: bronze.dim: SnapshotGuardError: 2 of 3 active keys are missing from dim.sql for 2025-03-02, more than 0.5
  missing: id = 2, 3
  to pass over this extract for good: pipetree apply --select bronze.dim --skip-extract 2025-03-02
  help: if they are really gone, raise merge.snapshot_max_missing_ratio, or run once: pipetree apply --select bronze.dim --max-missing-ratio 0.67
The earlier dates are committed.
exit code 1

apply --select dim --skip-extract 2025-03-02
---

query SELECT id, v, _valid_from, _valid_to FROM dim
---
id | v | _valid_from          | _valid_to
1  | a | 2025-03-01T00:00:00Z | 2025-03-03T00:00:00Z
1  | b | 2025-03-03T00:00:00Z | NULL
2  | a | 2025-03-01T00:00:00Z | NULL
3  | a | 2025-03-01T00:00:00Z | NULL

# What was decided for that date holds when it comes again.
apply --select t --redo-from 2025-03-01
---

apply
---
run 4, bronze.t: succeeded
  note: no new extract; the last is of 2025-03-03
run 4, bronze.dim as of 2025-03-01: init, rows_read 3, rows_written 3, inserted 3
  note: redone from 2025-03-01, because the past of bronze.t has changed
run 4, bronze.dim as of 2025-03-03: rows_read 3, rows_written 2, updated 1, unchanged 2

query SELECT id, v, _valid_from, _valid_to FROM dim
---
id | v | _valid_from          | _valid_to
1  | a | 2025-03-01T00:00:00Z | 2025-03-03T00:00:00Z
1  | b | 2025-03-03T00:00:00Z | NULL
2  | a | 2025-03-01T00:00:00Z | NULL
3  | a | 2025-03-01T00:00:00Z | NULL

# The other way on is to lift the guard.
restart
write dim.sql
SELECT id, v FROM t WHERE _is_current AND v <> 'z'
---

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    dim: { logic: dim.sql, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
---

write in/t_2025-03-01.csv
id,v
1,a
2,a
3,a
---

write in/t_2025-03-02.csv
id,v
1,a
2,z
3,z
---

write in/t_2025-03-03.csv
id,v
1,b
2,a
3,a
---

apply
---
run 1, bronze.t as of 2025-03-01: rows_read 3, rows_written 3, inserted 3
run 1, bronze.t as of 2025-03-02: rows_read 3, rows_written 4, updated 2, unchanged 1
run 1, bronze.t as of 2025-03-03: rows_read 3, rows_written 6, updated 3
run 1, bronze.dim as of 2025-03-01: rows_read 3, rows_written 3, inserted 3
run 1, bronze.dim as of 2025-03-02: failed, rows_read 1
error: bronze.dim: SnapshotGuardError: 2 of 3 active keys are missing from dim.sql for 2025-03-02, more than 0.5
  missing: id = 2, 3
  to pass over this extract for good: pipetree apply --select bronze.dim --skip-extract 2025-03-02
  help: if they are really gone, raise merge.snapshot_max_missing_ratio, or run once: pipetree apply --select bronze.dim --max-missing-ratio 0.67
The earlier dates are committed.
exit code 1

apply --select dim --max-missing-ratio 1
---

query SELECT id, v, _valid_from, _valid_to FROM dim
---
id | v | _valid_from          | _valid_to
1  | a | 2025-03-01T00:00:00Z | 2025-03-03T00:00:00Z
1  | b | 2025-03-03T00:00:00Z | NULL
2  | a | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
2  | a | 2025-03-03T00:00:00Z | NULL
3  | a | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
3  | a | 2025-03-03T00:00:00Z | NULL

# What was decided for that date holds when it comes again.
apply --select t --redo-from 2025-03-01
---

apply
---
run 4, bronze.t: succeeded
  note: no new extract; the last is of 2025-03-03
run 4, bronze.dim as of 2025-03-01: init, rows_read 3, rows_written 3, inserted 3
  note: redone from 2025-03-01, because the past of bronze.t has changed
run 4, bronze.dim as of 2025-03-02: rows_read 1, rows_written 2, deleted 2, snapshot_deleted 2, unchanged 1
  note: snapshot: 2 key(s) not in the source were deleted
  note: guard overridden: the limit is 1, as when this date was merged before
run 4, bronze.dim as of 2025-03-03: rows_read 3, rows_written 4, inserted 2, updated 1

query SELECT id, v, _valid_from, _valid_to FROM dim
---
id | v | _valid_from          | _valid_to
1  | a | 2025-03-01T00:00:00Z | 2025-03-03T00:00:00Z
1  | b | 2025-03-03T00:00:00Z | NULL
2  | a | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
2  | a | 2025-03-03T00:00:00Z | NULL
3  | a | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
3  | a | 2025-03-03T00:00:00Z | NULL
