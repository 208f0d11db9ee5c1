# changes(t) has a row for each key, change and column, and as_of(t, TIME) gives one table at a time of its own.
table business_key: [id], strategy: scd2, merge: { snapshot: true, ignore_columns: [seen] }, surrogate_key: sk, unknown_member: true

load --as-of 2025-03-01
id,city,n,seen
1,Oslo,1,a
2,Lima,1,a
3,,,a
---
run 1, bronze.t as of 2025-03-01: rows_read 3, rows_written 4, inserted 3

load --as-of 2025-03-02
id,city,n,seen
1,Riga,1,b
2,Lima,2,b
---
run 2, bronze.t as of 2025-03-02: rows_read 2, rows_written 5, updated 2, deleted 1, snapshot_deleted 1
  note: snapshot: 1 key(s) not in the source were deleted

load --as-of 2025-03-03
id,city,n,seen
1,Oslo,1,c
2,Lima,2,c
3,Pune,,c
---
run 3, bronze.t as of 2025-03-03: rows_read 3, rows_written 4, inserted 1, updated 1, unchanged 1

query SELECT * FROM changes(t)
---
id | change   | column_name | old_value | new_value | changed_at           | _execution_id
1  | inserted | city        | NULL      | Oslo      | 2025-03-01T00:00:00Z | run 1
1  | inserted | n           | NULL      | 1         | 2025-03-01T00:00:00Z | run 1
1  | updated  | city        | Oslo      | Riga      | 2025-03-02T00:00:00Z | run 2
1  | updated  | city        | Riga      | Oslo      | 2025-03-03T00:00:00Z | run 3
2  | inserted | city        | NULL      | Lima      | 2025-03-01T00:00:00Z | run 1
2  | inserted | n           | NULL      | 1         | 2025-03-01T00:00:00Z | run 1
2  | updated  | n           | 1         | 2         | 2025-03-02T00:00:00Z | run 2
3  | deleted  | NULL        | NULL      | NULL      | 2025-03-02T00:00:00Z | run 2
3  | inserted | city        | NULL      | Pune      | 2025-03-03T00:00:00Z | run 3
3  | inserted | NULL        | NULL      | NULL      | 2025-03-01T00:00:00Z | run 1

query SELECT a.id, a.city AS before, b.city AS after FROM as_of(t, '2025-03-01') a LEFT JOIN as_of(bronze.t, DATE '2025-03-02') b ON a.id = b.id WHERE a.id > 0
---
id | before | after
1  | Oslo   | Riga
2  | Lima   | Lima
3  | NULL   | NULL

pipetree diff t --from 2025-03-01 --to 2025-03-03
---
updated id=2
    n: 1 → 2
updated id=3
    city: NULL → Pune

pipetree diff t --from 2025-02-01 --to 2025-03-02 --format csv
---
_execution_id,time,change,id,column,old,new,source_files
,,inserted,-1,,,,
,,inserted,1,city,,Riga,
,,inserted,1,n,,1,
,,inserted,2,city,,Lima,
,,inserted,2,n,,2,

pipetree diff t --from 2025-03-03
---
The table has the same rows at both times.

pipetree diff t --summary
---
change   | column_name | count | commonest
---------+-------------+-------+----------------
inserted | NULL        |     1 | NULL
updated  | NULL        |     1 | NULL
updated  | city        |     1 | Riga → Oslo (1)
updated  | seen        |     1 | b → c (1)

pipetree diff t --from 2025-03-01 --to 2025-03-02 --summary
---
change  | column_name | count | commonest
--------+-------------+-------+----------------
deleted | NULL        |     1 | NULL
updated | NULL        |     2 | NULL
updated | city        |     1 | Oslo → Riga (1)
updated | n           |     1 | 1 → 2 (1)

pipetree diff t --from 2025-03-02 --to 2025-03-01
---
error: bronze.t: --from 2025-03-02 lies after 2025-03-01
  help: give the earlier time as --from, and the later as --to
exit code 1

pipetree query "SELECT seen FROM as_of(t, 'March')"
---
error: `March` is not a date or time
  help: write it like 2026-01-31, 2026-01-31T18:00:00 or 2026-01-31T18:00:00+01:00
exit code 1

pipetree query "SELECT * FROM as_of(t)"
---
error: as_of takes a table and a time in quotes
  help: write it like as_of(bronze.orders, '2026-01-31')
exit code 1

pipetree query "SELECT * FROM changes(t)" --as-of 2025-03-01
---
error: changes gives a table's whole past, and does not go with --as-of or --after-run
  help: pick its rows by changed_at or _execution_id, and read other tables with as_of(t, TIME)
exit code 1

pipetree query "SELECT * FROM changes(pipeline_run_log)"
---
error: _meta.pipeline_run_log has no versions, as runs only add to it
  help: name it without a function, and pick its rows by _execution_id
exit code 1
