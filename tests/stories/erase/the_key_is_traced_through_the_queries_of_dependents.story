# The key is traced through the queries of dependents, and a name alone means nothing.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    customer: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    orders: { source: { system: erp }, strategy: replace }
    dim: { logic: dim.sql, business_key: [customer_id], strategy: scd2 }
    fact: { logic: fact.sql, business_key: [id], strategy: scd1 }
    labels: { logic: labels.sql, strategy: replace }
    cities: { logic: cities.sql, strategy: replace }
---

write dim.sql
SELECT id AS customer_id, name FROM customer WHERE _is_current
---

write fact.sql
SELECT o.id, o.buyer, o.amount, c.name AS ship_to FROM orders AS o JOIN customer AS c ON c.id = o.buyer AND c._is_current
---

write labels.sql
SELECT upper(name) AS label FROM dim WHERE _is_current
---

write cities.sql
SELECT city, count(*) AS n FROM customer WHERE _is_current GROUP BY city
---

write customer.csv
id,name,city
1,Ann,Rome
2,Bo,Rome
42,zz,Rome
---

write orders.csv
id,buyer,amount
7,42,10
42,1,20
---

apply
---

pipetree erase customer --key id=42
---
error: bronze.customer: nothing is erased, as dependents hold these values too
  bronze.dim: whole rows, by customer_id
  bronze.fact: ship_to, by buyer
  bronze.labels: it has no column with the key, and would be built again
  help: --with-dependents erases them in the dependents too; --via TABLE.COLUMN names the column in which a table has the key; --except TABLE leaves a table as it is, so that it can be erased by a key of its own
exit code 1

untouched bronze.customer

pipetree erase customer --key id=42 --with-dependents
---
bronze.customer: succeeded, erase: 1 row(s) removed, 0 row(s) changed
  erased: every row of 1 key(s), by id
  its old files go, so no run so far can be replayed
  not erased: its sources, customer.csv
  left alone: bronze.cities, which has only aggregates of the values
bronze.dim: succeeded, erase: 1 row(s) removed, 0 row(s) changed
  erased: every row of 1 key(s), by customer_id
  its old files go, so no run so far can be replayed
bronze.fact: succeeded, erase: 0 row(s) removed, 1 row(s) changed
  erased: ship_to of 1 key(s), by buyer
  no run before <run 1> can be restored any more, and no run so far can be replayed
bronze.labels: succeeded, erase: 0 row(s) removed, 0 row(s) changed
  built again from its parents, as it has the values and not their key
  no run before <run 1> can be restored any more, and no run so far can be replayed
Run <run 3>: 4 succeeded.

gone zz

gone ZZ

query SELECT id, buyer, amount, ship_to FROM fact
---
id | buyer | amount | ship_to
42 | 1     | 20     | Ann
7  | 42    | 10     | NULL

query SELECT customer_id FROM dim
---
customer_id
1
2

query SELECT n FROM cities
---
n
3

query SELECT count(*) AS n FROM _meta.pipeline_run_log WHERE array_to_string(notes, ' ') LIKE '%= 42%'
---
n
0

pipetree history customer --key id=42
---
<run 3>  erased in run <run 3>

pipetree erase customer --key id=42 --with-dependents --forget
---

apply
---

query SELECT ship_to FROM fact
---
ship_to
Ann
zz
