# A changed query, a lifted guard, idle runs, descriptions, and dates in place of ids.
write pipeline.yaml
systems: { erp: { type: csv, path: "t_{date}.csv" } }
bronze:
  tables:
    t:
      description: Our branches.
      source: { system: erp }
      business_key: [id]
      strategy: scd2
      merge: { snapshot: true }
      columns: { city: { description: Where it is. }, id: { type: int } }
gold: { tables: { d: { logic: d.sql, strategy: replace } } }
---

write d.sql
SELECT id, city
FROM bronze.t WHERE _is_current
---

write t_2025-03-01.csv
id,city
1,Oslo
2,Lima
3,Pune
---

apply
---
run 1, bronze.t as of 2025-03-01: rows_read 3, rows_written 3, inserted 3
run 1, gold.d as of 2025-03-01: rows_read 3, rows_written 3, inserted 3

apply
---
run 2, bronze.t: succeeded
  note: no new extract; the last is of 2025-03-01
run 2, gold.d: succeeded
  note: no new date; the last is of 2025-03-01

apply
---
run 3, bronze.t: succeeded
  note: no new extract; the last is of 2025-03-01
run 3, gold.d: succeeded
  note: no new date; the last is of 2025-03-01

write t_2025-03-02.csv
id,city
1,Riga
---

write d.sql
SELECT id, upper(city) AS city
FROM bronze.t WHERE _is_current
---

apply --max-missing-ratio 1 --reason closures
---
run 4, bronze.t as of 2025-03-02: rows_read 1, rows_written 4, updated 1, deleted 2, snapshot_deleted 2
  note: snapshot: 2 key(s) not in the source were deleted
run 4, gold.d as of 2025-03-02: rows_read 1, rows_written 1, inserted 1

pipetree log
---
Run <run 4>, <start>
  with --max-missing-ratio 1
  reason: closures
  bronze.t as of 2025-03-02: succeeded, 1 read: 0 inserted, 1 updated, 2 deleted, 0 unchanged
    from t_2025-03-02.csv
    guard overridden: 67% of the keys were missing, under a limit of 1
    snapshot: 2 key(s) not in the source were deleted
  gold.d as of 2025-03-02: succeeded, 1 read, 1 written
    its query has changed; `pipetree log --diff <run 4>` shows how
Runs <run 2> to <run 3>, <start> to <start>: 2 runs changed nothing
Run <run 1>, <start>
  bronze.t as of 2025-03-01: succeeded, 3 read: 3 inserted, 0 updated, 0 deleted, 0 unchanged
    from t_2025-03-01.csv
  gold.d as of 2025-03-01: succeeded, 3 read, 3 written

pipetree log --diff 2025-03-02
---
--- gold.d: d.sql, before
+++ gold.d: d.sql, in run <run 4>
@@ -1,2 +1,2 @@
-SELECT id, city
+SELECT id, upper(city) AS city
 FROM bronze.t WHERE _is_current

pipetree describe
---
table_name | strategy | key  | rows | as_of      | description
-----------+----------+------+------+------------+--------------
bronze.t   | scd2     | id   |    4 | 2025-03-02 | Our branches.
gold.d     | replace  | NULL |    1 | 2025-03-02 | NULL

query DESCRIBE t
---
column_name    | type        | role    | description
_execution_id  | bigint      | audit   | The run that last changed the row.
_inserted_at   | timestamptz | audit   | The start of the run that first stored the row.
_is_current    | boolean     | audit   | The version holds now.
_is_deleted    | boolean     | audit   | The key was deleted when the row ended.
_source_system | string      | audit   | The system that the row is from.
_updated_at    | timestamptz | audit   | The start of the run that last changed the row.
_valid_from    | timestamptz | audit   | From when the version holds.
_valid_to      | timestamptz | audit   | From when it no longer holds. NULL while it does.
city           | string      | tracked | Where it is.
id             | int         | key     | NULL

pipetree diff t --run 2025-03-01 --summary
---
change   | column_name | count | commonest
---------+-------------+-------+----------
inserted | NULL        |     3 | NULL

query --after-run 2025-03-01 SELECT count(*) AS n FROM t
---
n
3

pipetree history t --key id=9
---
The table has no record of this key; the nearest are id = 3, id = 2 and id = 1.

pipetree restore --to-run 2025-03-05
---
error: no load stands for 2025-03-05
  help: the nearest is that of 2025-03-02
exit code 1
