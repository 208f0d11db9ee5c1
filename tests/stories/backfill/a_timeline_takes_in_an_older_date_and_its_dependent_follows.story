# A timeline takes in an older date and its dependent follows.
write pipeline.yaml
systems: { erp: { type: csv, path: 'in/{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, strategy: timeline }
    sizes: { logic: sizes.sql, strategy: append }
---

write sizes.sql
SELECT current_date AS day, count(*) AS n FROM bronze.t
---

write in/2025-01-01.csv
id,v
1,a
---

write in/2025-01-03.csv
id,v
1,a
---

apply
---
run 1, bronze.t as of 2025-01-01: rows_read 1, rows_written 1, inserted 1
run 1, bronze.t as of 2025-01-03: rows_read 1, rows_written 1, unchanged 1
run 1, bronze.sizes as of 2025-01-01: rows_read 1, rows_written 1, inserted 1
run 1, bronze.sizes as of 2025-01-03: rows_read 1, rows_written 1, inserted 1

write in/2025-01-02.csv
id,v
1,b
---

apply
---

query SELECT n FROM sizes
---
n
1
2
3

pipetree history t --key id=1
---
2025-01-01T00:00:00Z  inserted in run <run 1>, from in/2025-01-01.csv
    v: a
2025-01-02T00:00:00Z  updated in run <run 2>, from in/2025-01-02.csv
    v: a → b
2025-01-03T00:00:00Z  updated in run <run 1+>, from in/2025-01-03.csv
    v: b → a

pipetree diff t
---
Changes in run <run 2>, as of 2025-01-02, from in/2025-01-02.csv
deleted
    id: was 1
    v: was a
inserted
    id: 1
    v: b
