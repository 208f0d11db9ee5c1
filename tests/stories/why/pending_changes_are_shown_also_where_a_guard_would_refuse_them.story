# diff --pending runs the table and its ancestors, lifts a guard that refuses, and writes nothing.
write pipeline.yaml
systems: { erp: { type: csv, path: "t_{date}.csv" } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true, ignore_columns: [seen] } }
    copies: { source: { system: erp }, strategy: timeline }
gold: { tables: { d: { logic: d.sql, business_key: [nr], strategy: scd2, merge: { snapshot: true } } } }
---

write d.sql
SELECT id AS nr, upper(city) AS town FROM bronze.t WHERE _is_current
---

write t_2025-03-01.csv
id,city,seen
1,Oslo,a
2,Lima,a
3,Pune,a
4,Bern,a
---

pipetree diff d --pending --summary
---
change   | column_name | count | commonest
---------+-------------+-------+----------
inserted | NULL        |     4 | NULL

pipetree diff copies --pending --summary
---
change   | column_name | count | commonest
---------+-------------+-------+----------
inserted | NULL        |     4 | NULL

apply
---

pipetree diff t --pending
---
The next run would leave the current rows of this table as they are.

write t_2025-03-02.csv
id,city,seen
1,Riga,b
---

write t_2025-03-03.csv
id,city,seen
1,Riga,c
4,Bern,a
---

pipetree diff t --pending
---
updated id=1
    city: Oslo → Riga
deleted id=2
    city: was Lima
deleted id=3
    city: was Pune
warning: a guard would refuse this run, and these are its changes with the guard lifted
  bronze.t: 3 of 4 active keys are missing from t_2025-03-02.csv, more than 0.5
    missing: id = 2, 3, 4
    to pass over this extract for good: pipetree apply --select bronze.t --skip-extract 2025-03-02
    help: if they are really gone, raise merge.snapshot_max_missing_ratio, or run once: pipetree apply --select bronze.t --max-missing-ratio 0.76

untouched bronze.t

pipetree diff d --pending
---
updated nr=1
    town: OSLO → RIGA
deleted nr=2
    town: was LIMA
deleted nr=3
    town: was PUNE
warning: a guard would refuse this run, and these are its changes with the guard lifted
  bronze.t: 3 of 4 active keys are missing from t_2025-03-02.csv, more than 0.5
    missing: id = 2, 3, 4
    to pass over this extract for good: pipetree apply --select bronze.t --skip-extract 2025-03-02
    help: if they are really gone, raise merge.snapshot_max_missing_ratio, or run once: pipetree apply --select bronze.t --max-missing-ratio 0.76
warning: a guard would refuse this run, and these are its changes with the guard lifted
  gold.d: 3 of 4 active keys are missing from d.sql for 2025-03-02, more than 0.5
    missing: nr = 2, 3, 4
    to pass over this extract for good: pipetree apply --select gold.d --skip-extract 2025-03-02
    help: if they are really gone, raise merge.snapshot_max_missing_ratio, or run once: pipetree apply --select gold.d --max-missing-ratio 0.76

untouched gold.d

pipetree diff copies --pending --summary
---
change   | column_name | count | commonest
---------+-------------+-------+----------
deleted  | NULL        |     3 | NULL
inserted | NULL        |     1 | NULL

# Any other failure is an error.
write t_2025-03-02.csv
id,city,seen
x,Riga,b
---

pipetree diff t --pending
---
error: the next run would fail, so it has no changes to show
  bronze.t: t_2025-03-02.csv: line 2, column id: `x` does not fit the column's type, bigint
    help: correct the extract, or pin the column to string with `columns: { id: string }`; for another spelling set `decimal`, `thousands` or `null_values`
exit code 1

# A backtest compares all versions.
remove t_2025-03-02.csv
remove t_2025-03-03.csv

write t_2025-03-01.csv
id,city,seen
1,Oslo,z
2,Lima,z
3,Pune,z
4,Berne,z
---

pipetree diff t --pending --redo-from 2025-03-01
---
deleted
    id: was 4
    city: was Bern
    _valid_from: was 2025-03-01T00:00:00Z
    _is_deleted: was false
inserted
    id: 4
    city: Berne
    _valid_from: 2025-03-01T00:00:00Z
    _is_deleted: false

untouched bronze.t

# A late event of a change feed changes no current row, and is shown all the same.
restart
table business_key: [id], strategy: scd2, merge: { valid_from: at, ignore_columns: [at] }

load
id,n,at
1,a,2025-01-01
1,c,2025-01-05
---

write in.csv
id,n,at
1,b,2025-01-03
---

pipetree diff t --pending --summary
---
change   | column_name | count | commonest
---------+-------------+-------+----------
deleted  | NULL        |     1 | NULL
inserted | NULL        |     2 | NULL
