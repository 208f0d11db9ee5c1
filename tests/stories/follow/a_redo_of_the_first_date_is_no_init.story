# A redo of the first date is no --init.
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

write in/t_2025-03-01.csv
id,v
1,a
2,w
---

apply --select t --redo-from 2025-03-01
---

apply
---

query SELECT sk, v, _valid_from, _valid_to FROM dim
---
sk | v | _valid_from          | _valid_to
1  | a | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
2  | w | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
3  | b | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
4  | c | 2025-03-03T00:00:00Z | NULL
5  | y | 2025-03-03T00:00:00Z | NULL
6  | x | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
