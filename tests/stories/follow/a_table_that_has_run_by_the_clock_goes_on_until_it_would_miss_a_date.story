# Without `follow_dates`, a table that has run by the clock goes on so until it would miss a date.
write pipeline.yaml
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    dim: { logic: dim.sql, business_key: [id], strategy: scd2, merge: { snapshot: true }, follow_dates: false }
---

write dim.sql
SELECT id, v FROM t WHERE _is_current
---

write in/t_2025-03-01.csv
id,v
1,a
---

apply
---

write pipeline.yaml
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    dim: { logic: dim.sql, business_key: [id], strategy: scd2, merge: { snapshot: true } }
---

write in/t_2025-03-02.csv
id,v
1,b
---

apply
---
run 2, bronze.t as of 2025-03-02: rows_read 1, rows_written 2, updated 1
run 2, bronze.dim: rows_read 1, rows_written 2, updated 1

write in/t_2025-03-03.csv
id,v
1,c
---

write in/t_2025-03-04.csv
id,v
1,d
---

apply
---
run 3, bronze.t as of 2025-03-03: rows_read 1, rows_written 2, updated 1
run 3, bronze.t as of 2025-03-04: rows_read 1, rows_written 2, updated 1
run 3, bronze.dim: failed
error: bronze.dim: ConfigError: it has run by the clock so far, and would miss a date: bronze.t has merged 2 dates that this table has not seen, and it records only the last
  help: `pipetree apply --select bronze.dim --init` rebuilds it date by date; `pipetree apply --select bronze.dim --redo-from <tomorrow>` keeps its rows and follows from then on; `follow_dates: false` lets it go on by the clock
This table is as it was.
exit code 1

untouched bronze.dim

apply --select dim --init
---

query SELECT v, _valid_from FROM dim
---
v | _valid_from
a | 2025-03-01T00:00:00Z
b | 2025-03-02T00:00:00Z
c | 2025-03-03T00:00:00Z
d | 2025-03-04T00:00:00Z
