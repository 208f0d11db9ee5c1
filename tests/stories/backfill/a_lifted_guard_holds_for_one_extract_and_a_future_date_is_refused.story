# A lifted guard holds for one extract and a future date is refused.
system type: csv, path: "in/{date}.csv"
table business_key: [id], strategy: scd2, merge: { snapshot: true }

write in/2025-01-01.csv
id,v
1,a
2,b
3,c
---

write in/2025-01-02.csv
id,v
1,a
---

write in/2025-01-03.csv
id,v
9,a
---

write in/2999-01-01.csv
id,v
9,a
---

apply
---
run 1, bronze.t as of 2025-01-01: rows_read 3, rows_written 3, inserted 3
run 1, bronze.t as of 2025-01-02: failed, rows_read 1
error: bronze.t: SnapshotGuardError: 2 of 3 active keys are missing from in/2025-01-02.csv, more than 0.5
  missing: id = 2, 3
  to pass over this extract for good: pipetree apply --select bronze.t --skip-extract 2025-01-02
  help: if they are really gone, raise merge.snapshot_max_missing_ratio, or run once: pipetree apply --select bronze.t --max-missing-ratio 0.67
The earlier dates are committed.
exit code 1

apply --max-missing-ratio 1
---
run 2, bronze.t as of 2025-01-02: rows_read 1, rows_written 2, deleted 2, snapshot_deleted 2, unchanged 1
  note: snapshot: 2 key(s) not in the source were deleted
run 2, bronze.t as of 2025-01-03: failed, rows_read 1
error: bronze.t: SnapshotGuardError: 1 of 1 active keys are missing from in/2025-01-03.csv, more than 0.5
  missing: id = 1
  to pass over this extract for good: pipetree apply --select bronze.t --skip-extract 2025-01-03
  help: if they are really gone, raise merge.snapshot_max_missing_ratio, or run once: pipetree apply --select bronze.t --max-missing-ratio 1
The earlier dates are committed.
exit code 1

apply --max-missing-ratio 1
---
run 3, bronze.t as of 2025-01-03: rows_read 1, rows_written 2, inserted 1, deleted 1, snapshot_deleted 1
  note: snapshot: 1 key(s) not in the source were deleted
run 3, bronze.t as of 2999-01-01: failed
error: bronze.t: ConfigError: the date of in/2999-01-01.csv is 2999-01-01, more than a day ahead of the clock
  help: correct the date: a run time in the future would block every run before it
The earlier dates are committed.
exit code 1

query SELECT id FROM t WHERE _is_current
---
id
9
