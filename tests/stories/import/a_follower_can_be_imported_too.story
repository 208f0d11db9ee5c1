# A follower can be imported too.
write t.sql
SELECT id, v FROM raw WHERE _is_current
---

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    raw: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    t: { logic: t.sql, business_key: [id], strategy: scd2, merge: { snapshot: true } }
---

write old.csv
id,v,_valid_from,_valid_to
1,kept,2025-03-01,2025-03-02
1,b,2025-03-02,
---

pipetree import t old.csv
---

write in/raw_2025-03-01.csv
id,v
1,a
---

write in/raw_2025-03-02.csv
id,v
1,b
---

write in/raw_2025-03-03.csv
id,v
1,c
---

apply
---

query SELECT v, _valid_from, _valid_to FROM t
---
v    | _valid_from          | _valid_to
b    | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
c    | 2025-03-03T00:00:00Z | NULL
kept | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
