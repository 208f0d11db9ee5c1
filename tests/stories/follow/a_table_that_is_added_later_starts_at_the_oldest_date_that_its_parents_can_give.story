# A table that is added later starts at the oldest date that its parents can give.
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
2,x
---

write in/t_2025-03-02.csv
id,v
1,b
2,x
---

apply
---

pipetree vacuum --retain 0s
---

write in/t_2025-03-03.csv
id,v
1,c
2,y
---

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

apply
---
untouched bronze.dim

# An scd1 parent has no past after a vacuum.
restart
write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd1 }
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

apply
---

pipetree vacuum --retain 0s
---

write in/t_2025-03-03.csv
id,v
1,c
2,y
---

write dim.sql
SELECT id, v FROM t
---

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd1 }
    dim: { logic: dim.sql, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
---

apply
---
run 2, bronze.t as of 2025-03-03: rows_read 2, rows_written 2, updated 2
run 2, bronze.dim as of 2025-03-02: rows_read 2, rows_written 2, inserted 2
  note: it starts at 2025-03-02 and not at 2025-03-01, because vacuum has removed bronze.t as it was after 2025-03-01
  warning: history
run 2, bronze.dim as of 2025-03-03: rows_read 2, rows_written 4, updated 2

query SELECT v, _valid_from, _valid_to FROM dim
---
v | _valid_from          | _valid_to
b | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
c | 2025-03-03T00:00:00Z | NULL
x | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
y | 2025-03-03T00:00:00Z | NULL

apply
---
untouched bronze.dim
