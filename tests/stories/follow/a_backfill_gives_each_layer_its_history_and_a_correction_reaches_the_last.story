# A backfill gives each layer its history and a correction reaches the last.
write dim.sql
SELECT id, v FROM t WHERE _is_current
---

write fact.sql
SELECT o.id, d.v FROM o LEFT JOIN dim AS d ON d.id = 1 AND d._valid_from <= CAST(o.v AS DATE) AND (d._valid_to IS NULL OR CAST(o.v AS DATE) < d._valid_to)
---

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    o: { source: { system: erp }, strategy: append }
    dim: { logic: dim.sql, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
    fact: { logic: fact.sql, strategy: replace }
---

write in/t_2025-03-01.csv
id,v
1,a
2,x
---

write in/t_2025-03-02.csv
id,v
1,b
2,x
---

write in/t_2025-03-03.csv
id,v
1,c
2,y
---

write in/o_2025-03-01.csv
id,v
10,2025-03-01
---

write in/o_2025-03-02.csv
id,v
11,2025-03-02
---

write in/o_2025-03-03.csv
id,v
12,2025-03-03
---

pipetree plan
---
...
-- bronze.dim: scd2 snapshot merge of dim.sql
...

apply --dry-run
---

apply
---

query SELECT id, v, _valid_from, _valid_to FROM dim
---
id | v | _valid_from          | _valid_to
1  | a | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
1  | b | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
1  | c | 2025-03-03T00:00:00Z | NULL
2  | x | 2025-03-01T00:00:00Z | 2025-03-03T00:00:00Z
2  | y | 2025-03-03T00:00:00Z | NULL

query SELECT id, v FROM fact
---
id | v
10 | a
11 | b
12 | c

query SELECT run_time FROM _meta.pipeline_run_log WHERE table_fqn = 'bronze.fact' AND run_time IS NOT NULL
---
run_time
2025-03-03T00:00:00Z

apply
---
run 3, bronze.t: succeeded
  note: no new extract; the last is of 2025-03-03
run 3, bronze.o: succeeded
  note: no new extract; the last is of 2025-03-03
run 3, bronze.dim: succeeded
  note: no new date; the last is of 2025-03-03
run 3, bronze.fact: succeeded
  note: no new date; the last is of 2025-03-03

untouched bronze.dim

write in/t_2025-03-02.csv
id,v
1,c
2,x
---

apply --select t --redo-from 2025-03-02
---

apply
---
run 5, bronze.t: succeeded
  note: no new extract; the last is of 2025-03-03
run 5, bronze.o: succeeded
  note: no new extract; the last is of 2025-03-03
run 5, bronze.dim: restore
  note: redone from 2025-03-02, because the past of bronze.t has changed
run 5, bronze.dim as of 2025-03-02: rows_read 2, rows_written 2, updated 1, unchanged 1
run 5, bronze.dim as of 2025-03-03: rows_read 2, rows_written 2, updated 1, unchanged 1
run 5, bronze.fact as of 2025-03-03: rows_read 3, rows_written 3, inserted 3
  note: redone from 2025-03-03

query SELECT sk, id, v, _valid_from, _valid_to FROM dim
---
sk | id | v | _valid_from          | _valid_to
1  | 1  | a | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
2  | 2  | x | 2025-03-01T00:00:00Z | 2025-03-03T00:00:00Z
3  | 1  | c | 2025-03-02T00:00:00Z | NULL
5  | 2  | y | 2025-03-03T00:00:00Z | NULL

query SELECT id, v FROM fact
---
id | v
10 | a
11 | c
12 | c

apply
---
untouched bronze.dim

pipetree verify
---
