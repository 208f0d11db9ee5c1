# --via needs the key in each row that has the values.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    customer: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
    orders: { source: { system: erp }, strategy: append }
    d: { logic: d.sql, strategy: append }
---

write d.sql
SELECT oid, name FROM new_rows(orders) JOIN customer AS c ON c.id = buyer AND _is_current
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

write d.sql
SELECT oid, buyer, name FROM new_rows(orders) JOIN customer AS c ON c.id = buyer AND _is_current
---

write orders_2025-03-02.csv
oid,buyer
8,42
---

apply
---

pipetree erase customer --key id=42 --with-dependents --via d.buyer
---
error: bronze.customer: nothing is erased, as dependents hold these values too, and not all can be reached
  bronze.d: it has rows with name and no value in buyer
  help: --via TABLE.COLUMN names the column in which a table has the key; --except TABLE leaves a table as it is, so that it can be erased by a key of its own
exit code 1

apply --select d --redo-from 2025-03-01
---

pipetree erase customer --key id=42 --with-dependents
---

gone zz-name
