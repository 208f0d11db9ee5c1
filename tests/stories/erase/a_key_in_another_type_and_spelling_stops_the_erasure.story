# A dependent that has the key in another type and spelling stops the erasure.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    customer: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
    orders: { source: { system: erp }, strategy: append }
    d: { logic: d.sql, strategy: append }
---

write d.sql
SELECT oid, buyer, name FROM new_rows(orders) JOIN customer AS c ON c.id = buyer AND _is_current
---

write customer_2025-03-01.csv
id,name
1,Ann
2,Bo
42,zz-name
---

write orders_2025-03-01.csv
oid,buyer
7,0042
8,0001
---

apply
---

pipetree erase customer --key id=42 --with-dependents
---
error: bronze.customer: nothing is erased, as dependents hold these values too, and not all can be reached
  bronze.d: it has the key in buyer with another type, and with other zeros or spaces
  help: --via TABLE.COLUMN names the column in which a table has the key; --except TABLE leaves a table as it is, so that it can be erased by a key of its own
exit code 1

pipetree erase customer --key id=42 --with-dependents --except d
---

pipetree erase d --key buyer=0042 --columns name
---

gone zz-name

# Here it is the dependent that makes a number of it.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    customer: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
    d: { logic: d.sql, strategy: scd1, business_key: [id], columns: { id: bigint } }
---

write d.sql
SELECT id, name FROM customer WHERE _is_current
---

write customer_2025-03-01.csv
id,name
0001,Ann
0002,Bo
0042,zz-name
---

apply
---

pipetree erase customer --key id=0042 --with-dependents
---
error: bronze.customer: nothing is erased, as dependents hold these values too, and not all can be reached
  bronze.d: it has the key in id with another type, and with other zeros or spaces
  help: --via TABLE.COLUMN names the column in which a table has the key; --except TABLE leaves a table as it is, so that it can be erased by a key of its own
exit code 1
