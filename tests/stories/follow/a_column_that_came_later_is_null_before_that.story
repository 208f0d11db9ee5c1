# A column that came later is NULL before that.
write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
---

write in/t_2025-03-01.csv
id,v
1,a
---

write in/t_2025-03-02.csv
id,v,tier
1,a,
---

write in/t_2025-03-03.csv
id,v,tier
1,a,4
---

apply
---

write dim.sql
SELECT id, concat(v, tier + 1) AS v FROM t WHERE _is_current
---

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

query SELECT v, _valid_from, _valid_to FROM dim
---
v  | _valid_from          | _valid_to
a  | 2025-03-01T00:00:00Z | 2025-03-03T00:00:00Z
a5 | 2025-03-03T00:00:00Z | NULL

# The same when the old files are gone.
restart
write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
---

write in/t_2025-03-01.csv
id,v
1,a
---

write in/t_2025-03-02.csv
id,v,tier
1,a,
---

write in/t_2025-03-03.csv
id,v,tier
1,a,4
---

apply
---

pipetree vacuum --retain 0s
---

write dim.sql
SELECT id, concat(v, tier + 1) AS v FROM t WHERE _is_current
---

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

query SELECT v, _valid_from, _valid_to FROM dim
---
v  | _valid_from          | _valid_to
a  | 2025-03-01T00:00:00Z | 2025-03-03T00:00:00Z
a5 | 2025-03-03T00:00:00Z | NULL
