# The follower of a table that started late starts there too.
write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd1 }
    u: { source: { system: erp }, strategy: append }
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

write in/u_2025-03-01.csv
id,v
1,u
---

apply
---

pipetree vacuum --retain 0s
---

write dim.sql
SELECT id, v FROM t
---

write last.sql
SELECT u.id, d.v FROM u LEFT JOIN dim AS d ON d.id = u.id AND d._is_current
---

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd1 }
    u: { source: { system: erp }, strategy: append }
    dim: { logic: dim.sql, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
    last: { logic: last.sql, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
---

apply
---
run 2, bronze.t: succeeded
  note: no new extract; the last is of 2025-03-03
run 2, bronze.u: succeeded
  note: no new extract; the last is of 2025-03-01
run 2, bronze.dim as of 2025-03-03: rows_read 2, rows_written 2, inserted 2
  note: it starts at 2025-03-03 and not at 2025-03-01, because vacuum has removed bronze.t as it was after 2025-03-02
  warning: history
run 2, bronze.last as of 2025-03-03: rows_read 1, rows_written 1, inserted 1
  note: it starts at 2025-03-03 and not at 2025-03-01, because bronze.dim starts after 2025-03-01
  warning: history

query SELECT v, _valid_from, _valid_to FROM last
---
v | _valid_from          | _valid_to
c | 2025-03-03T00:00:00Z | NULL
