# A plan knows the columns that later extracts bring.
write dim.sql
SELECT id, tier AS v FROM t WHERE _is_current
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
---

write in/t_2025-03-02.csv
id,v,tier
1,a,4
---

pipetree plan
---
...
-- bronze.dim: scd2 snapshot merge of dim.sql
...
