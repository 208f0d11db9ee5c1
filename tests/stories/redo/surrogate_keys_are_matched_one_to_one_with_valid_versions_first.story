# Surrogate keys are matched one to one with valid versions first.
write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, surrogate_key: sk, merge: { sequence_by: [v] } }
---

write in/t_2025-03-01.csv
id,v
1,10
---

write in/t_2025-03-02.csv
id,v
1,50
---

write in/t_2025-03-03.csv
id,v
1,30
---

write in/t_2025-03-04.csv
id,v
1,40
---

apply
---

query SELECT sk, v, _valid_from, _valid_to FROM t
---
sk | v  | _valid_from          | _valid_to
1  | 10 | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
2  | 50 | 2025-03-02T00:00:00Z | NULL
3  | 30 | 2025-03-02T00:00:00Z | 2025-03-02T00:00:00Z
4  | 40 | 2025-03-02T00:00:00Z | 2025-03-02T00:00:00Z

write in/t_2025-03-02.csv
id,v
1,51
2,1
---

write in/t_2025-03-05.csv
id,v
1,45
---

apply --redo-from 2025-03-02
---

query SELECT sk, v, _valid_from, _valid_to FROM t
---
sk | v  | _valid_from          | _valid_to
1  | 10 | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
2  | 51 | 2025-03-02T00:00:00Z | NULL
3  | 30 | 2025-03-02T00:00:00Z | 2025-03-02T00:00:00Z
4  | 40 | 2025-03-02T00:00:00Z | 2025-03-02T00:00:00Z
5  | 1  | 2025-03-02T00:00:00Z | NULL
6  | 45 | 2025-03-02T00:00:00Z | 2025-03-02T00:00:00Z

pipetree verify
---
