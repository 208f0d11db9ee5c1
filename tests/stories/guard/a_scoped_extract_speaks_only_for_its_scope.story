# A scoped extract speaks only for its scope.
table business_key: [id], strategy: scd1,
      merge: { snapshot: true, snapshot_scope: [area], snapshot_allow_empty: true }

load
id,area
1,n
2,n
3,s
4,s
5,s
6,
7,
---

load
id,area
1,n
6,
---
run 2, bronze.t: rows_read 2, rows_written 2, deleted 2, snapshot_deleted 2, unchanged 2
  note: snapshot: 2 key(s) not in the source were deleted

load
id,area
3,s
---
run 3, bronze.t: failed, rows_read 1
error: bronze.t: SnapshotGuardError: 2 of 3 active keys are missing from in.csv, more than 0.5
  missing: id = 4, 5
  help: if they are really gone, raise merge.snapshot_max_missing_ratio, or run once: pipetree apply --select bronze.t --max-missing-ratio 0.67
Nothing was written.
exit code 1

unchanged bronze.t

load
id,area
---
unchanged bronze.t

query SELECT id FROM t WHERE _is_deleted
---
id
2
7
