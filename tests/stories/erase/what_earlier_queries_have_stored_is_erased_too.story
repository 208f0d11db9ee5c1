# What earlier queries have stored is erased too: the table no longer reads the parent, and has lost its `rename`.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    customer: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
    orders: { source: { system: erp }, strategy: append }
    d: { logic: d.sql, strategy: append, rename: { name: ship_to } }
---

write d.sql
SELECT oid, buyer, name FROM new_rows(orders) JOIN customer AS c ON c.id = buyer AND _is_current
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

write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    customer: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
    orders: { source: { system: erp }, strategy: append }
    d: { logic: d.sql, strategy: append }
---

write d.sql
SELECT oid, buyer FROM new_rows(orders)
---

write orders_2025-03-02.csv
oid,buyer
8,42
---

apply
---

pipetree erase customer --key id=42 --with-dependents
---

query SELECT oid, ship_to FROM d
---
oid | ship_to
42  | Ann
7   | NULL
8   | NULL

gone zz-name

# A `*` has passed on a column that the parent no longer has.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    customer: { source: { system: erp }, strategy: replace }
    orders: { source: { system: erp }, strategy: append }
    d: { logic: d.sql, strategy: append }
---

write d.sql
SELECT oid, c.* FROM new_rows(orders) JOIN customer AS c ON c.id = buyer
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

write customer_2025-03-02.csv
id,city
1,Rome
42,Oslo
---

apply
---

pipetree erase customer --key id=42 --with-dependents
---

gone zz-name

# Only the old files of a table have the name, and a table that has read it then.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    customer: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
    d: { logic: d.sql, strategy: replace }
    e: { logic: e.sql, strategy: scd1, business_key: [id] }
---

write d.sql
SELECT id, name FROM customer WHERE _is_current
---

write e.sql
SELECT * FROM d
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
SELECT count(*) AS id FROM customer WHERE _is_current
---

write customer_2025-03-02.csv
id,name,city
1,Ann,Oslo
2,Bo,Rome
42,zz-name,Rome
---

apply
---

pipetree erase customer --key id=42
---
error: bronze.customer: nothing is erased, as dependents hold these values too
  bronze.d: its old files, which an earlier query has filled
  bronze.e: whole rows, by id
  help: --with-dependents erases them in the dependents too; --via TABLE.COLUMN names the column in which a table has the key; --except TABLE leaves a table as it is, so that it can be erased by a key of its own
exit code 1

pipetree erase customer --key id=42 --with-dependents
---

gone zz-name

query SELECT id FROM d
---
id
3

pipetree verify
---
