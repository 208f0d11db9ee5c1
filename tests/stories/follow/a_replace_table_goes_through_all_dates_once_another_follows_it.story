# A `replace` table goes through all dates once another follows it.
write latest.sql
SELECT id, v FROM t WHERE _is_current
---

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    latest: { logic: latest.sql, strategy: replace }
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

apply
---

query SELECT run_time FROM _meta.pipeline_run_log WHERE table_fqn = 'bronze.latest' AND run_time IS NOT NULL
---
run_time
2025-03-03T00:00:00Z

write dim.sql
SELECT id, v FROM latest
---

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    latest: { logic: latest.sql, strategy: replace }
    dim: { logic: dim.sql, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
---

apply
---
run 2, bronze.t: succeeded
  note: no new extract; the last is of 2025-03-03
run 2, bronze.latest as of 2025-03-01: rows_read 2, rows_written 2, inserted 2
  note: redone from 2025-03-01, to have every date for the tables that follow it
run 2, bronze.latest as of 2025-03-02: rows_read 2, rows_written 2, inserted 2
run 2, bronze.latest as of 2025-03-03: rows_read 2, rows_written 2, inserted 2
run 2, bronze.dim as of 2025-03-01: rows_read 2, rows_written 2, inserted 2
run 2, bronze.dim as of 2025-03-02: rows_read 2, rows_written 2, updated 1, unchanged 1
run 2, bronze.dim as of 2025-03-03: rows_read 2, rows_written 4, updated 2

query SELECT id, v, _valid_from, _valid_to FROM dim
---
id | v | _valid_from          | _valid_to
1  | a | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
1  | b | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
1  | c | 2025-03-03T00:00:00Z | NULL
2  | x | 2025-03-01T00:00:00Z | 2025-03-03T00:00:00Z
2  | y | 2025-03-03T00:00:00Z | NULL

apply
---
untouched bronze.latest
