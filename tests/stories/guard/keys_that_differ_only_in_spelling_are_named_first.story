table business_key: [id], strategy: scd2, merge: { snapshot: true }

load
id,v
007,a
ab,b
cd,c
---

load
id,v
7,a
AB,b
cd ,c
---
run 2, bronze.t: failed, rows_read 3
error: bronze.t: SnapshotGuardError: 3 key(s) have only changed their letter case, spaces or leading zeros, so 3 of 3 active keys are missing from in.csv, more than 0.5
  missing: id = ab, cd, 007
  help: have the keys delivered as they were; to end the old keys' history and begin the new ones', raise merge.snapshot_max_missing_ratio, or run once: pipetree apply --select bronze.t --max-missing-ratio 1
Nothing was written.
exit code 1

untouched bronze.t

load
id,v
007,a
ab,b
cd,new
---

query SELECT id, v FROM t WHERE _is_current
---
id  | v
007 | a
ab  | b
cd  | new
