# A redo after vacuum keeps each event's surrogate key and reaches the followers.
write dim.sql
SELECT id, v FROM t WHERE _is_current
---

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { valid_from: at, delete_when: "op = 'D'" }, surrogate_key: sk }
    dim: { logic: dim.sql, business_key: [id], strategy: scd2, merge: { snapshot: true } }
---

write in/t_2025-03-11.csv
id,v,op,at
1,a,I,2025-03-01
---

write in/t_2025-03-12.csv
id,v,op,at
1,typo,U,2025-03-05
---

write in/t_2025-03-13.csv
id,v,op,at
1,b,U,2025-03-05
1,late,U,2025-03-03
---

apply
---

query SELECT sk, v, _valid_from, _valid_to FROM t
---
sk | v    | _valid_from          | _valid_to
1  | a    | 2025-03-01T00:00:00Z | 2025-03-03T00:00:00Z
2  | typo | 2025-03-05T00:00:00Z | 2025-03-05T00:00:00Z
3  | late | 2025-03-03T00:00:00Z | 2025-03-05T00:00:00Z
4  | b    | 2025-03-05T00:00:00Z | NULL

pipetree vacuum --retain 0s
---

apply --redo-from 2025-03-12
---

query SELECT sk, v, _valid_from, _valid_to FROM t
---
sk | v    | _valid_from          | _valid_to
1  | a    | 2025-03-01T00:00:00Z | 2025-03-03T00:00:00Z
2  | typo | 2025-03-05T00:00:00Z | 2025-03-05T00:00:00Z
3  | late | 2025-03-03T00:00:00Z | 2025-03-05T00:00:00Z
4  | b    | 2025-03-05T00:00:00Z | NULL

query SELECT v, _valid_from, _valid_to FROM dim
---
v    | _valid_from          | _valid_to
a    | 2025-03-11T00:00:00Z | 2025-03-12T00:00:00Z
b    | 2025-03-13T00:00:00Z | NULL
typo | 2025-03-12T00:00:00Z | 2025-03-13T00:00:00Z

write in/t_2025-03-12.csv
id,v,op,at
1,b,U,2025-03-05
---

apply --redo-from 2025-03-12
---

query SELECT sk, v, _valid_from, _valid_to FROM t
---
sk | v    | _valid_from          | _valid_to
1  | a    | 2025-03-01T00:00:00Z | 2025-03-03T00:00:00Z
3  | late | 2025-03-03T00:00:00Z | 2025-03-05T00:00:00Z
4  | b    | 2025-03-05T00:00:00Z | NULL

query SELECT v, _valid_from, _valid_to FROM dim
---
v | _valid_from          | _valid_to
a | 2025-03-11T00:00:00Z | 2025-03-12T00:00:00Z
b | 2025-03-12T00:00:00Z | NULL
