# The order in which the files of two parents come does not matter.
write dim.sql
SELECT t.id, concat(t.v, u.v) AS v FROM t LEFT JOIN u ON u.id = t.id WHERE t._is_current
---

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    u: { source: { system: erp }, business_key: [id], strategy: scd1 }
    dim: { logic: dim.sql, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
---

write in/t_2025-03-01.csv
id,v
1,a
---

write in/t_2025-03-03.csv
id,v
1,c
---

write in/u_2025-03-01.csv
id,v
1,x
---

apply
---

query SELECT sk, v, _valid_from, _valid_to FROM dim
---
sk | v  | _valid_from          | _valid_to
1  | ax | 2025-03-01T00:00:00Z | 2025-03-03T00:00:00Z
2  | cx | 2025-03-03T00:00:00Z | NULL

write in/u_2025-03-02.csv
id,v
1,y
---

write in/u_2025-03-03.csv
id,v
1,z
---

apply
---
run 2, bronze.t: succeeded
  note: no new extract; the last is of 2025-03-03
run 2, bronze.u as of 2025-03-02: rows_read 1, rows_written 1, updated 1
run 2, bronze.u as of 2025-03-03: rows_read 1, rows_written 1, updated 1
run 2, bronze.dim: restore
  note: redone from 2025-03-02, because the past of bronze.u has changed
run 2, bronze.dim as of 2025-03-02: rows_read 1, rows_written 2, updated 1
run 2, bronze.dim as of 2025-03-03: rows_read 1, rows_written 2, updated 1

query SELECT sk, v, _valid_from, _valid_to FROM dim
---
sk | v  | _valid_from          | _valid_to
1  | ax | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
2  | cz | 2025-03-03T00:00:00Z | NULL
3  | ay | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
