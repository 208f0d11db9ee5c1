# An empty extract needs both `snapshot_allow_empty` and a lifted guard.
table business_key: [id], strategy: scd2, merge: { snapshot: true, snapshot_max_missing_ratio: 1 }

load
id
---

load
id
1
2
---

load
id
---
run 3, bronze.t: failed
error: bronze.t: SnapshotGuardError: in.csv is empty: it lacks 2 of 2 active keys
  help: have it delivered again; if it may be empty, set merge.snapshot_allow_empty
Nothing was written.
exit code 1

unchanged bronze.t

table business_key: [id], strategy: scd2, merge: { snapshot: true, snapshot_allow_empty: true }

apply
---
run 4, bronze.t: failed
error: bronze.t: SnapshotGuardError: 2 of 2 active keys are missing from in.csv, more than 0.5
  missing: id = 1, 2
  help: if they are really gone, raise merge.snapshot_max_missing_ratio, or run once: pipetree apply --select bronze.t --max-missing-ratio 1
Nothing was written.
exit code 1

apply --max-missing-ratio 1
---
run 5, bronze.t: rows_written 2, deleted 2, snapshot_deleted 2
  note: snapshot: 2 key(s) not in the source were deleted
