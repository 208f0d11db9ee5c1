# Only a key's very first version and the unknown member reach back.
table business_key: [id], strategy: scd2,
      merge: { snapshot: true, snapshot_max_missing_ratio: 1, first_valid_from: 1900-01-31 }, unknown_member: true

load --as-of 2025-03-01
id,v,at
1,a,
2,a,
---

load --as-of 2025-03-02
id,v,at
1,b,
3,a,
---

load --as-of 2025-03-03
id,v,at
1,b,
2,a,
3,a,
---

query SELECT id, _valid_from, _valid_to FROM t
---
id | _valid_from          | _valid_to
-1 | 1900-01-31T00:00:00Z | NULL
1  | 1900-01-31T00:00:00Z | 2025-03-02T00:00:00Z
1  | 2025-03-02T00:00:00Z | NULL
2  | 1900-01-31T00:00:00Z | 2025-03-02T00:00:00Z
2  | 2025-03-03T00:00:00Z | NULL
3  | 1900-01-31T00:00:00Z | NULL

load --as-of 2025-03-02
id,v,at
1,c,
---
run 4, bronze.t as of 2025-03-02: failed, rows_read 1
error: bronze.t: DataError: the run time 2025-03-02T00:00:00Z is not after the table's last run time, 2025-03-03T00:00:00Z
  help: history only grows forward: use a later --as-of, or first go back with `pipetree restore`
Nothing was written.
exit code 1
