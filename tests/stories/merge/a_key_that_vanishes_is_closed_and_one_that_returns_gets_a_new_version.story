# A key that vanishes is closed and one that returns gets a new version.
table business_key: [id], strategy: scd2, merge: { snapshot: true }

load
id,name
1,pen
2,ink
3,cup
---
run 1, bronze.t: rows_read 3, rows_written 3, inserted 3

load
id,name
1,nib
2,ink
---
run 2, bronze.t: rows_read 2, rows_written 3, updated 1, deleted 1, snapshot_deleted 1, unchanged 1
  note: snapshot: 1 key(s) not in the source were deleted

load
id,name
1,pen
2,ink
3,cup
---
run 3, bronze.t: rows_read 3, rows_written 3, inserted 1, updated 1, unchanged 1

query SELECT * FROM t
---
id | name | _inserted_at | _updated_at | _is_deleted | _execution_id | _source_system | _valid_from | _valid_to | _is_current
1  | nib  | run 2        | run 3       | false       | run 3         | erp            | run 2       | run 3     | false
1  | pen  | run 1        | run 2       | false       | run 2         | erp            | run 1       | run 2     | false
1  | pen  | run 3        | run 3       | false       | run 3         | erp            | run 3       | NULL      | true
2  | ink  | run 1        | run 1       | false       | run 1         | erp            | run 1       | NULL      | true
3  | cup  | run 1        | run 2       | true        | run 2         | erp            | run 1       | run 2     | false
3  | cup  | run 3        | run 3       | false       | run 3         | erp            | run 3       | NULL      | true

apply
---
run 4, bronze.t: rows_read 3, unchanged 3

unchanged bronze.t
