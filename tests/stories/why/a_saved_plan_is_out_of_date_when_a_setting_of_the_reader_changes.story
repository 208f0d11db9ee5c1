# The header and the brief have all that decides what an extract is read as.
write in.csv
id,city,ssn
1,Oslo,7
---

pipetree plan --out plans
---

pipetree plan --check plans
---

system type: csv, path: in.csv, null_values: [Lima]

pipetree plan --check plans
---
--- plans/bronze.t.sql
+++ plan
@@ -2,6 +2,7 @@
 -- Key: id.
 -- Tracked: city, ssn.
 -- Columns: id (bigint), city (string), ssn (bigint).
+-- Read with: null_values: ["Lima"].
 -- Inputs: `source` is the extract, `target` the stored table, and `run` one row of this run's own values.
 -- Run: execution_id, started_at, source_system, passed_over, run_time, last_run_time.
 -- passed_over counts the records that are known to be as before. They and their stored rows are in no input.
error: 1 saved plan(s) in plans are out of date
  help: if the change is meant, run pipetree plan --out plans
exit code 1

table source: { system: erp, exclude_columns: [ssn] }, rename: { city: town }, business_key: [id], strategy: scd2

pipetree plan --brief
---
bronze.t: scd2 merge of erp (in.csv)
  The rows are read with exclude_columns: ["ssn"], null_values: ["Lima"], rename: {"city":"town"}.
  A row's key is id. A row without a key is dropped.
  Of several rows with one key, only one counts: the greatest, compared column by column. A row that ties and differs is quarantined.
  Each key then gets the first of these outcomes that fits.
  insert: If the key is new or was deleted, a version begins at the run time.
  update: If a tracked column differs (town), the current version ends at the run time, and a new one begins.
  Any other key stays as it is.
  The run fails if it would change a key and its run time is not after the last.
