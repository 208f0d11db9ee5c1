# What was decided for a date ends when its extract changes.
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
1,a
2,a
3,a
---

apply
---
run 1, bronze.t as of 2025-03-01: rows_read 3, rows_written 3, inserted 3
run 1, bronze.t as of 2025-03-02: rows_read 3, rows_written 4, updated 2, unchanged 1
run 1, bronze.t as of 2025-03-03: rows_read 3, rows_written 4, updated 2, unchanged 1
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

apply --select dim --init
---
run 3, bronze.t: skipped
run 3, bronze.dim as of 2025-03-01: init, rows_read 3, rows_written 3, inserted 3
  note: input not refreshed: bronze.t
  note: init: it still skips 2025-03-02; --redo-from with such a date takes it in
  note: init: 3 row(s) were replaced; to get them back: pipetree restore --select bronze.dim --to-run <run 2>
run 3, bronze.dim as of 2025-03-03: rows_read 3, unchanged 3

write in/t_2025-03-02.csv
id,v
1,b
2,a
3,a
---

apply --select t --redo-from 2025-03-02
---

apply
---
run 5, bronze.t: succeeded
  note: no new extract; the last is of 2025-03-03
run 5, bronze.dim: restore
  note: 2025-03-02 is no longer skipped, as its extracts have changed
  note: redone from 2025-03-02, because the past of bronze.t has changed
run 5, bronze.dim as of 2025-03-02: rows_read 3, rows_written 2, updated 1, unchanged 2
run 5, bronze.dim as of 2025-03-03: rows_read 3, rows_written 2, updated 1, unchanged 2

query SELECT id, v, _valid_from, _valid_to FROM dim
---
id | v | _valid_from          | _valid_to
1  | a | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
1  | a | 2025-03-03T00:00:00Z | NULL
1  | b | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
2  | a | 2025-03-01T00:00:00Z | NULL
3  | a | 2025-03-01T00:00:00Z | NULL

apply
---
untouched bronze.dim

# The same for a guard that was lifted.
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
1,a
2,a
3,a
---

apply
---
run 1, bronze.t as of 2025-03-01: rows_read 3, rows_written 3, inserted 3
run 1, bronze.t as of 2025-03-02: rows_read 3, rows_written 4, updated 2, unchanged 1
run 1, bronze.t as of 2025-03-03: rows_read 3, rows_written 4, updated 2, unchanged 1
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

write in/t_2025-03-02.csv
id,v
1,z
2,z
3,z
4,a
---

apply --select t --redo-from 2025-03-02
---

apply
---
run 4, bronze.t: succeeded
  note: no new extract; the last is of 2025-03-03
run 4, bronze.dim as of 2025-03-02: failed, rows_read 1
  note: redone from 2025-03-02, because the past of bronze.t has changed
error: bronze.dim: SnapshotGuardError: 3 of 3 active keys are missing from dim.sql for 2025-03-02, more than 0.5
  missing: id = 1, 2, 3
  to pass over this extract for good: pipetree apply --select bronze.dim --skip-extract 2025-03-02
  no date of this redo is committed
  help: if they are really gone, raise merge.snapshot_max_missing_ratio, or run once: pipetree apply --select bronze.dim --max-missing-ratio 1
This table is as it was.
exit code 1

untouched bronze.dim
