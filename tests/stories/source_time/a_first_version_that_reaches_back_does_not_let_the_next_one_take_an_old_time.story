# A first version that reaches back does not let the next one take an old time.
table business_key: [id], strategy: scd2,
      merge: { snapshot: true, snapshot_max_missing_ratio: 1, valid_from: at, first_valid_from: 1900-01-31 }

load --as-of 2025-03-10
id,v,at
1,a,2025-03-05
2,a,2025-03-05
---

load --as-of 2025-03-20
id,v,at
1,b,2025-03-05
2,b,2025-03-06
---
run 2, bronze.t as of 2025-03-20: rows_read 2, rows_written 4, updated 2
  note: 1 change(s) came without a newer at, and are dated by the run time, or by their key's last change if that is later

query SELECT id, v, _valid_from, _valid_to FROM t
---
id | v | _valid_from          | _valid_to
1  | a | 1900-01-31T00:00:00Z | 2025-03-20T00:00:00Z
1  | b | 2025-03-20T00:00:00Z | NULL
2  | a | 1900-01-31T00:00:00Z | 2025-03-06T00:00:00Z
2  | b | 2025-03-06T00:00:00Z | NULL
