# scd1 updates in place, marks deletes and revives.
table business_key: [id], strategy: scd1, merge: { snapshot: true }

load
id,name
1,pen
2,ink
3,cup
---

load
id,name
1,nib
2,ink
---

query SELECT * FROM t
---
id | name | _inserted_at | _updated_at | _is_deleted | _execution_id | _source_system
1  | nib  | run 1        | run 2       | false       | run 2         | erp
2  | ink  | run 1        | run 1       | false       | run 1         | erp
3  | cup  | run 1        | run 2       | true        | run 2         | erp

load
id,name
1,nib
2,ink
3,cup
---
run 3, bronze.t: rows_read 3, rows_written 1, inserted 1, unchanged 2

query SELECT id, _inserted_at, _execution_id, _is_deleted FROM t
---
id | _inserted_at | _execution_id | _is_deleted
1  | run 1        | run 2         | false
2  | run 1        | run 1         | false
3  | run 1        | run 3         | false
