# No version ends before it begins whatever the run time.
table business_key: [id], strategy: scd2, merge: { snapshot: true, snapshot_max_missing_ratio: 1, valid_from: at }

load --as-of 2025-03-10
id,v,at
1,a,2025-03-20
2,a,2025-03-20
3,a,2025-03-01
---
run 1, bronze.t as of 2025-03-10: rows_read 3, rows_written 3, inserted 3

load --as-of 2025-03-05
id,v,at
1,b,2025-03-20
3,b,2025-03-02
---
run 2, bronze.t as of 2025-03-05: rows_read 2, rows_written 5, updated 2, deleted 1, snapshot_deleted 1
  note: snapshot: 1 key(s) not in the source were deleted
  note: 1 change(s) came without a newer at, and are dated by the run time, or by their key's last change if that is later

query SELECT id, v, _valid_from, _valid_to FROM t
---
id | v | _valid_from          | _valid_to
1  | a | 2025-03-20T00:00:00Z | 2025-03-20T00:00:00Z
1  | b | 2025-03-20T00:00:00Z | NULL
2  | a | 2025-03-20T00:00:00Z | 2025-03-20T00:00:00Z
3  | a | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
3  | b | 2025-03-02T00:00:00Z | NULL

pipetree verify
---

# A version that was closed at its own start did not come late.
pipetree history t --key id=1
---
2025-03-20  inserted in run <run 1>, from in.csv
    v: a
    at: 2025-03-20
2025-03-20  updated in run <run 2>, from in.csv
    v: a → b

pipetree diff t --run <run 1>
---
Changes in run <run 1>, as of 2025-03-10, from in.csv
inserted id=1
    v: a
    at: 2025-03-20
inserted id=2
    v: a
    at: 2025-03-20
inserted id=3
    v: a
    at: 2025-03-01

table business_key: [id], strategy: scd2, merge: { snapshot: true, snapshot_max_missing_ratio: 1,  }

apply
---
run 3, bronze.t: failed
error: bronze.t: ConfigError: the config has changed: valid_from is not set in the config and at (a snapshot) in the table
  help: change it back, keep the rows under the new key with --rekey, or drop the rows and load the table anew with --init
Nothing was written.
exit code 1

unchanged bronze.t

apply --rekey --as-of 2025-03-19
---
run 4, bronze.t as of 2025-03-19: failed, rows_read 2
error: bronze.t: DataError: --rekey is refused, because stored versions begin or end after the run time
  id = 1, _valid_from = 2025-03-20T00:00:00Z, _valid_to = 2025-03-20T00:00:00Z
  id = 1, _valid_from = 2025-03-20T00:00:00Z, _valid_to = NULL
  id = 2, _valid_from = 2025-03-20T00:00:00Z, _valid_to = 2025-03-20T00:00:00Z
  help: keep merge.valid_from until those times have passed, or load the table anew with --init
Nothing was written.
exit code 1

unchanged bronze.t

apply --rekey --as-of 2025-03-21
---
run 5, bronze.t as of 2025-03-21: rows_read 2, unchanged 2
