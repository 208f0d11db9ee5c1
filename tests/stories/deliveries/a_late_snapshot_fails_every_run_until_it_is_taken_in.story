# The newer date is merged, and the dependent runs. The table fails until the redo.
write pipeline.yaml
systems:
  erp: { type: csv, path: "in_{date}.csv" }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
gold:
  tables:
    now: { logic: now.sql, strategy: replace }
---

write now.sql
SELECT id, city FROM bronze.t WHERE _is_current
---

write in_2025-03-01.csv
id,city
1,Oslo
---

write in_2025-03-03.csv
id,city
1,Pune
---

apply
---

write in_2025-03-02.csv
id,city
1,Lima
---

write in_2025-03-04.csv
id,city
1,Rome
---

apply
---
run 2, bronze.t as of 2025-03-04: failed, rows_read 1, rows_written 2, updated 1
run 2, gold.now as of 2025-03-04: rows_read 1, rows_written 1, inserted 1
error: bronze.t: LeftOutError: in_2025-03-02.csv is older than the table's last extract, and is left out
  help: `pipetree apply --select bronze.t --redo-from 2025-03-02` takes it in, as `on_changed_past: redo` under `source` does by itself; `pipetree apply --select bronze.t --skip-extract 2025-03-02` leaves the table as it is
exit code 1

query SELECT city FROM gold.now
---
city
Rome

apply --select t
---
run 3, bronze.t: failed
  note: no new extract; the last is of 2025-03-04
run 3, gold.now: skipped
error: bronze.t: LeftOutError: in_2025-03-02.csv is older than the table's last extract, and is left out
  help: `pipetree apply --select bronze.t --redo-from 2025-03-02` takes it in, as `on_changed_past: redo` under `source` does by itself; `pipetree apply --select bronze.t --skip-extract 2025-03-02` leaves the table as it is
Nothing was written.
exit code 1

untouched bronze.t

apply --select t --redo-from 2025-03-02
---

query SELECT city, CAST(_valid_from AS DATE) AS since FROM t
---
city | since
Oslo | 2025-03-01
Lima | 2025-03-02
Pune | 2025-03-03
Rome | 2025-03-04

apply
---
