# A table that has run by the clock gets notes and cannot follow earlier dates.
write dim.sql
SELECT id, v FROM t WHERE _is_current
---

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    dim: { logic: dim.sql, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk, follow_dates: false }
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

apply --as-of 2025-03-02
---
run 1, bronze.t as of 2025-03-01: rows_read 2, rows_written 2, inserted 2
run 1, bronze.t as of 2025-03-02: rows_read 2, rows_written 2, updated 1, unchanged 1
run 1, bronze.t as of 2025-03-03: rows_read 2, rows_written 4, updated 2
run 1, bronze.dim as of 2025-03-02: rows_read 2, rows_written 2, inserted 2
  note: bronze.t holds dates after 2025-03-02, and this run records their rows as of that time; for a history by date, set `follow_dates: true` and load it with --init
  warning: history

write in/t_2025-03-04.csv
id,v
1,c
2,y
---

# With one new date it misses none, and gets no note.
apply
---
run 2, bronze.t as of 2025-03-04: rows_read 2, unchanged 2
run 2, bronze.dim: rows_read 2, unchanged 2

write in/t_2025-03-05.csv
id,v
1,c
2,y
---

write in/t_2025-03-06.csv
id,v
1,c
2,y
---

apply
---
run 3, bronze.t as of 2025-03-05: rows_read 2, unchanged 2
run 3, bronze.t as of 2025-03-06: rows_read 2, unchanged 2
run 3, bronze.dim: rows_read 2, unchanged 2
  note: bronze.t has merged 2 dates that this table has not seen, and it records only the last; for a history by date, set `follow_dates: true` and load it with --init
  warning: history

apply --redo-from 2025-03-06
---
run 4, bronze.t: restore
  note: put back to before 2025-03-06, to merge again from there
run 4, bronze.t as of 2025-03-06: rows_read 2, unchanged 2
run 4, bronze.dim: rows_read 2, unchanged 2
  note: the past of bronze.t has been redone, and this table's stays as it was; for a history by date, set `follow_dates: true` and load it with --init
  warning: history

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    dim: { logic: dim.sql, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
---

apply
---
run 5, bronze.t: succeeded
  note: no new extract; the last is of 2025-03-06
run 5, bronze.dim: failed
error: bronze.dim: ConfigError: it has run by the clock until <run 4+>, so it can follow only later dates, and not 2025-03-01
  help: `pipetree apply --select bronze.dim --init` rebuilds it date by date; `pipetree apply --select bronze.dim --redo-from <tomorrow>` keeps its rows and follows from then on; `follow_dates: false` lets it go on by the clock
This table is as it was.
exit code 1

untouched bronze.dim

apply --select dim --init
---
run 6, bronze.t: skipped
run 6, bronze.dim as of 2025-03-01: init, rows_read 2, rows_written 2, inserted 2
  note: input not refreshed: bronze.t
  note: init: 2 row(s) were replaced; to get them back: pipetree restore --select bronze.dim --to-run <run 4+>
run 6, bronze.dim as of 2025-03-02: rows_read 2, rows_written 2, updated 1, unchanged 1
run 6, bronze.dim as of 2025-03-03: rows_read 2, rows_written 4, updated 2
run 6, bronze.dim as of 2025-03-04: rows_read 2, unchanged 2
run 6, bronze.dim as of 2025-03-05: rows_read 2, unchanged 2
run 6, bronze.dim as of 2025-03-06: rows_read 2, unchanged 2

query SELECT id, v, _valid_from, _valid_to FROM dim
---
id | v | _valid_from          | _valid_to
1  | a | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
1  | b | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
1  | c | 2025-03-03T00:00:00Z | NULL
2  | x | 2025-03-01T00:00:00Z | 2025-03-03T00:00:00Z
2  | y | 2025-03-03T00:00:00Z | NULL
