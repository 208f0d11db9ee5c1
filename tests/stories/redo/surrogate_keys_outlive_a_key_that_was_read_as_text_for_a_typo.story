# Surrogate keys outlive a key that was read as text for a typo.
write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
---

write in/t_2025-03-01.csv
id,v
07,a
1O,b
5,c
---

apply
---

write in/t_2025-03-01.csv
id,v
7,a
10,b
5,c
---

apply --redo-from 2025-03-01
---

query SELECT sk, id FROM t
---
sk | id
3  | 5
4  | 7
5  | 10
