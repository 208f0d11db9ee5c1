# A timeline gives its snapshots up to the date in whatever order they came.
write dim.sql
SELECT id, v FROM t WHERE to_timestamp = (SELECT max(to_timestamp) FROM t)
---

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, strategy: timeline }
    dim: { logic: dim.sql, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
---

write in/t_2025-03-03.csv
id,v
1,c
2,y
---

apply
---

write in/t_2025-03-01.csv
id,v
1,a
2,x
---

apply
---

write in/t_2025-03-02.csv
id,v
1,b
2,x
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
