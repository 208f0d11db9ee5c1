# A change happens at its own time unless that has not moved.
table business_key: [id], strategy: scd2,
      merge: { snapshot: true, snapshot_max_missing_ratio: 1, valid_from: at, delete_when: "v = 'D'" }

load --as-of 2025-03-10
id,v,at
1,a,2025-03-01
2,a,2025-03-02
3,a,2025-03-03
4,a,
5,a,2025-03-05
---
run 1, bronze.t as of 2025-03-10: rows_read 5, rows_written 5, inserted 5
  note: 1 change(s) came without a newer at, and are dated by the run time, or by their key's last change if that is later

load --as-of 2025-03-15
id,v,at
1,b,2025-03-12
2,b,2025-03-02
4,a,
5,D,2025-03-13
---
run 2, bronze.t as of 2025-03-15: rows_read 4, rows_written 6, updated 2, deleted 2, snapshot_deleted 1, unchanged 1
  note: snapshot: 1 key(s) not in the source were deleted
  note: 1 change(s) came without a newer at, and are dated by the run time, or by their key's last change if that is later

load --as-of 2025-03-20
id,v,at
1,b,2025-03-12
2,b,2025-03-02
3,a,2025-03-03
4,a,
5,b,2025-03-14
---
run 3, bronze.t as of 2025-03-20: rows_read 5, rows_written 2, inserted 2, unchanged 3
  note: 1 change(s) came without a newer at, and are dated by the run time, or by their key's last change if that is later

query SELECT id, v, _is_deleted, _valid_from, _valid_to FROM t
---
id | v | _is_deleted | _valid_from          | _valid_to
1  | a | false       | 2025-03-01T00:00:00Z | 2025-03-12T00:00:00Z
1  | b | false       | 2025-03-12T00:00:00Z | NULL
2  | a | false       | 2025-03-02T00:00:00Z | 2025-03-15T00:00:00Z
2  | b | false       | 2025-03-15T00:00:00Z | NULL
3  | a | false       | 2025-03-20T00:00:00Z | NULL
3  | a | true        | 2025-03-03T00:00:00Z | 2025-03-15T00:00:00Z
4  | a | false       | 2025-03-10T00:00:00Z | NULL
5  | a | true        | 2025-03-05T00:00:00Z | 2025-03-13T00:00:00Z
5  | b | false       | 2025-03-14T00:00:00Z | NULL

pipetree verify
---
