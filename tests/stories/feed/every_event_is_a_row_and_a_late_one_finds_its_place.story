# Every event is a row and a late one finds its place.
table source: { system: erp, append_repeats: true },
      business_key: [id], strategy: scd2, merge: { valid_from: at, delete_when: "op = 'D'" }

load
id,v,op,at
1,c,U,2025-03-09
1,a,I,2025-03-01
2,x,I,2025-03-02
---
run 1, bronze.t: rows_read 3, rows_written 3, inserted 2, updated 1

load
id,v,op,at
1,,D,2025-03-12
3,,D,2025-03-01
---
run 2, bronze.t: rows_read 2, rows_written 3, deleted 1, unchanged 1

load
id,v,op,at
1,b,U,2025-03-05
1,d,U,2025-03-10
3,z,I,2025-03-04
---
run 3, bronze.t: rows_read 3, rows_written 5, inserted 1, late 2

query SELECT id, v, _is_deleted, _is_current, _inserted_at, _execution_id, _valid_from, _valid_to FROM t
---
id | v    | _is_deleted | _is_current | _inserted_at | _execution_id | _valid_from          | _valid_to
1  | a    | false       | false       | run 1        | run 3         | 2025-03-01T00:00:00Z | 2025-03-05T00:00:00Z
1  | b    | false       | false       | run 3        | run 3         | 2025-03-05T00:00:00Z | 2025-03-09T00:00:00Z
1  | c    | false       | false       | run 1        | run 3         | 2025-03-09T00:00:00Z | 2025-03-10T00:00:00Z
1  | d    | true        | false       | run 3        | run 3         | 2025-03-10T00:00:00Z | 2025-03-12T00:00:00Z
1  | NULL | true        | false       | run 2        | run 2         | 2025-03-12T00:00:00Z | 2025-03-12T00:00:00Z
2  | x    | false       | true        | run 1        | run 1         | 2025-03-02T00:00:00Z | NULL
3  | z    | false       | true        | run 3        | run 3         | 2025-03-04T00:00:00Z | NULL
3  | NULL | true        | false       | run 2        | run 2         | 2025-03-01T00:00:00Z | 2025-03-01T00:00:00Z

apply
---
run 4, bronze.t: rows_read 3, unchanged 3

unchanged bronze.t

query --as-of 2025-03-05 SELECT id, v FROM t
---
id | v
1  | b
2  | x
3  | z

pipetree verify
---
