# A query that ignores the history flags gets a warning.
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

pipetree validate
---
pipeline.yaml is valid: 4 table(s).

write clean.sql
SELECT id, v AS label FROM bronze.t -- _is_current
---

pipetree validate
---
pipeline.yaml is valid: 4 table(s).
warning: silver.clean: clean.sql reads bronze.t with its past and deleted rows; for the present ones add WHERE _is_current

write clean.sql
SELECT nothing FROM bronze.t
---

apply
---
run 1, bronze.t: rows_read 3, rows_written 3, inserted 3
run 1, silver.clean: failed
run 1, gold.totals: upstream_failed
  note: not run, because silver.clean did not succeed
run 1, bronze.other: rows_read 1, rows_written 1, inserted 1
error: silver.clean: SqlError: clean.sql: No field named nothing. Valid fields are bronze.t.id, bronze.t.v, bronze.t._inserted_at, bronze.t._updated_at, bronze.t._is_deleted, bronze.t._execution_id, bronze.t._source_system, bronze.t._valid_from, bronze.t._valid_to, bronze.t._is_current.
  help: correct the query
Nothing was written.
warning: silver.clean: clean.sql reads bronze.t with its past and deleted rows; for the present ones add WHERE _is_current
exit code 1
