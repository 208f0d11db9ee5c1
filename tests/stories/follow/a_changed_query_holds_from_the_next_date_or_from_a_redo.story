# A changed query holds from the next date or from a redo.
write dim.sql
SELECT id, v FROM t WHERE _is_current
---

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    dim: { logic: dim.sql, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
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

write dim.sql
SELECT id, upper(v) AS v FROM t WHERE _is_current AND id = 1 OR _is_current AND v = 'x'
---

apply
---
run 2, bronze.t: succeeded
  note: no new extract; the last is of 2025-03-03
run 2, bronze.dim: succeeded
  note: no new date; the last is of 2025-03-03; the changed query takes effect from the next date, or from --redo-from DATE

untouched bronze.dim

apply --select dim --redo-from 2025-03-03
---
run 3, bronze.t: skipped
run 3, bronze.dim: restore
  note: input not refreshed: bronze.t
  note: redone from 2025-03-03; the query has changed since, and the new one now holds from that date
run 3, bronze.dim as of 2025-03-03: rows_read 1, rows_written 3, updated 1, deleted 1, snapshot_deleted 1
  note: snapshot: 1 key(s) not in the source were deleted

query SELECT v, _valid_from, _valid_to FROM dim
---
v | _valid_from          | _valid_to
C | 2025-03-03T00:00:00Z | NULL
a | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
b | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
x | 2025-03-01T00:00:00Z | 2025-03-03T00:00:00Z
