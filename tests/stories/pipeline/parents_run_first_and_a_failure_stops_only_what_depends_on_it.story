# Parents run first and a failure stops only what depends on it.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}.csv' } }
gold:
  tables:
    totals: { logic: totals.sql, strategy: replace, tags: [report] }
silver:
  tables:
    clean: { logic: clean.sql, strategy: scd1, business_key: [Id], merge: { snapshot: true } }
bronze:
  tables:
    t: { source: { system: erp }, strategy: scd2, business_key: [id], merge: { snapshot: true }, tags: [daily] }
    other: { source: { system: erp }, strategy: append, tags: [daily, slow] }
---

write clean.sql
-- FROM bronze.other
WITH other AS (SELECT * FROM Bronze.T WHERE _is_current)
SELECT ID, upper(`V`) AS "Label", 'FROM gold.totals' AS s FROM other;
---

write totals.sql
SELECT count(*) AS n, max(label) AS Last FROM clean WHERE NOT _is_deleted
---

write t.csv
id,v
1,a
2,b
3,c
---

write other.csv
x
1
---

apply --max-workers 1
---
run 1, bronze.t: rows_read 3, rows_written 3, inserted 3
run 1, silver.clean: rows_read 3, rows_written 3, inserted 3
run 1, gold.totals: rows_read 1, rows_written 1, inserted 1
run 1, bronze.other: rows_read 1, rows_written 1, inserted 1

query SELECT n, last, _source_system FROM gold.totals
---
n | Last | _source_system
3 | C    | NULL

pipetree query 'SELECT * EXCEPT (s) FROM clean ORDER BY id' --format csv
---
id,Label,_inserted_at,_updated_at,_is_deleted,_execution_id,_source_system
1,A,<run 1>,<run 1>,false,<run 1>,
2,B,<run 1>,<run 1>,false,<run 1>,
3,C,<run 1>,<run 1>,false,<run 1>,

write t.csv
id,v
1,a
---

apply
---
run 2, bronze.t: failed, rows_read 1
run 2, silver.clean: upstream_failed
  note: not run, because bronze.t did not succeed
run 2, gold.totals: upstream_failed
  note: not run, because silver.clean did not succeed
run 2, bronze.other: succeeded
  note: no new file; other.csv has been loaded already
error: bronze.t: SnapshotGuardError: 2 of 3 active keys are missing from t.csv, more than 0.5
  missing: id = 2, 3
  help: if they are really gone, raise merge.snapshot_max_missing_ratio, or run once: pipetree apply --select bronze.t --max-missing-ratio 0.67
This table is as it was.
exit code 1

query SELECT _execution_id FROM totals UNION ALL SELECT _execution_id FROM other
---
_execution_id
run 1
run 1

apply --max-missing-ratio 1
---
error: --max-missing-ratio is for one table, and several have a guard: bronze.t, silver.clean
  help: choose one with --select
exit code 1
