# `replace` takes the source's schema, and `append` keeps duplicates.
table strategy: replace, business_key: [id], unknown_member: true

load
id,v
1,a
1,a
---
run 1, bronze.t: rows_read 2, rows_written 3, inserted 2

load
w,id
true,2
false,
---
run 2, bronze.t: rows_read 2, rows_written 2, null_keys_dropped 1, inserted 1
  note: 1 NULL-key row(s) dropped

query SELECT * FROM t
---
w    | id | _inserted_at | _updated_at | _is_deleted | _execution_id | _source_system
true | 2  | run 2        | run 2       | false       | run 2         | erp
NULL | -1 | run 2        | run 2       | false       | run 2         | erp

# An `append` table.
restart
table strategy: append

load
id,n
,1
,1
---
run 1, bronze.t: rows_read 2, rows_written 2, inserted 2

apply
---
run 2, bronze.t: succeeded
  note: no new file; in.csv has been loaded already

# Another file under that name is the next delivery.
load
id,n
3,2.5
---
run 3, bronze.t: rows_read 1, rows_written 1, inserted 1
  note: schema: retyped: n (bigint → double)
  warning: drift

query SELECT id, n, _execution_id FROM t
---
id   | n   | _execution_id
3    | 2.5 | run 3
NULL | 1.0 | run 1
NULL | 1.0 | run 1
