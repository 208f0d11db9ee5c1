# A date that was skipped in all layers reaches the last once its file is taken in.
write dim.sql
SELECT id, v FROM t WHERE _is_current
---

write fact.sql
SELECT o.id, d.v FROM o JOIN dim AS d ON d.id = 1 AND d._is_current WHERE o.v = 'new'
---

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    o: { source: { system: erp }, strategy: replace }
    dim: { logic: dim.sql, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
    fact: { logic: fact.sql, strategy: append }
---

write in/t_2025-03-01.csv
id,v
1,a
2,a
3,a
---

write in/t_2025-03-02.csv
id,v
1,b
---

write in/t_2025-03-03.csv
id,v
1,c
2,a
3,a
---

write in/o_2025-03-01.csv
id,v
10,new
---

write in/o_2025-03-02.csv
id,v
11,new
---

write in/o_2025-03-03.csv
id,v
12,new
---

apply
---
run 1, bronze.t as of 2025-03-01: rows_read 3, rows_written 3, inserted 3
run 1, bronze.t as of 2025-03-02: failed, rows_read 1
run 1, bronze.o as of 2025-03-01: rows_read 1, rows_written 1, inserted 1
run 1, bronze.o as of 2025-03-02: rows_read 1, rows_written 1, inserted 1
run 1, bronze.o as of 2025-03-03: rows_read 1, rows_written 1, inserted 1
run 1, bronze.dim: upstream_failed
  note: not run, because bronze.t did not succeed
run 1, bronze.fact: upstream_failed
  note: not run, because bronze.dim did not succeed
error: bronze.t: SnapshotGuardError: 2 of 3 active keys are missing from in/t_2025-03-02.csv, more than 0.5
  missing: id = 2, 3
  to pass over this extract for good: pipetree apply --select bronze.t --skip-extract 2025-03-02
  help: if they are really gone, raise merge.snapshot_max_missing_ratio, or run once: pipetree apply --select bronze.t --max-missing-ratio 0.67
The earlier dates are committed.
exit code 1

apply --skip-extract 2025-03-02
---
run 2, bronze.t as of 2025-03-03: rows_read 3, rows_written 2, updated 1, unchanged 2
  note: in/t_2025-03-02.csv is skipped for good
run 2, bronze.o: succeeded
  note: --skip-extract 2025-03-02: no extract with that date is waiting
  note: no new extract; the last is of 2025-03-03
run 2, bronze.dim as of 2025-03-01: rows_read 3, rows_written 3, inserted 3
  note: --skip-extract 2025-03-02: no extract with that date is waiting
run 2, bronze.dim as of 2025-03-03: rows_read 3, rows_written 2, updated 1, unchanged 2
run 2, bronze.fact as of 2025-03-01: rows_read 1, rows_written 1, inserted 1
  note: fact.sql for 2025-03-02 is skipped for good
run 2, bronze.fact as of 2025-03-03: rows_read 1, rows_written 1, inserted 1

write in/t_2025-03-02.csv
id,v
1,b
2,a
3,a
---

apply --select t --redo-from 2025-03-02
---

apply
---

query SELECT id, v FROM fact
---
id | v
10 | a
11 | b
12 | c
