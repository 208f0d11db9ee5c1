# A key is also forgotten in a table that was erased by its surrogate keys.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    customer: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
    orders: { source: { system: erp }, strategy: append }
    d: { logic: d.sql, strategy: append }
---

write d.sql
SELECT oid, sk, name FROM new_rows(orders) JOIN customer AS c ON c.id = buyer AND _is_current
---

write customer_2025-03-01.csv
id,name,city
1,Ann,Rome
2,Bo,Rome
42,zz-name,Rome
---

write orders_2025-03-01.csv
oid,buyer
7,42
42,1
---

apply
---

pipetree erase customer --key id=42 --with-dependents --columns name
---

gone zz-name

pipetree erase customer --key id=42 --with-dependents --forget
---

apply --redo-from 2025-03-01
---

query SELECT name FROM d
---
name
Ann
zz-name
