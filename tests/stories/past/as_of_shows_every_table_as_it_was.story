# --as-of shows every table as it was, or refuses.
write pipeline.yaml
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
    price: { source: { system: erp }, business_key: [id], strategy: scd1 }
    orders: { source: { system: erp }, strategy: append }
    fact: { logic: fact.sql, strategy: append }
    total: { logic: total.sql, strategy: replace }
---

write fact.sql
SELECT o.nr, t.sk FROM new_rows(orders) AS o JOIN t ON t.id = o.id AND t._is_current
---

write total.sql
SELECT count(*) AS n FROM orders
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
---

write in/price_2025-03-01.csv
id,p
1,10
---

write in/price_2025-03-03.csv
id,p
1,30
---

write in/orders_2025-03-01.csv
nr,id
1,1
---

write in/orders_2025-03-02.csv
nr,id
2,1
---

write in/orders_2025-03-03.csv
nr,id
3,1
---

apply
---

query --as-of 2025-03-02 SELECT id, v, _valid_to FROM t WHERE _is_current AND NOT _is_deleted
---
id | v | _valid_to
1  | b | NULL
2  | x | NULL

query --as-of 2025-03-02 SELECT sum(p) AS revenue FROM orders JOIN price USING (id)
---
revenue
20

# A fact finds the version that it points at.
query --as-of 2025-03-02 SELECT nr, v FROM fact JOIN t USING (sk)
---
nr | v
1  | a
2  | b

pipetree query 'SELECT n FROM total' --as-of 2025-03-02
---
error: bronze.total: it runs only for the newest date of its parents, and has not run for 2025-03-02
  help: ask its parents, with its own query in place of its name
exit code 1

pipetree vacuum --retain 0s
---

pipetree query 'SELECT p FROM price' --as-of 2025-03-02
---
error: bronze.price: vacuum has removed its state as of 2025-03-02; the oldest time left is 2025-03-03
  help: leave the table out of the query; a redo from its first date brings its past back, and `vacuum --retain` says how long that is kept
exit code 1

query --as-of 2025-03-02 SELECT nr FROM orders
---
nr
1
2

pipetree history t --key sk=1
---
2025-03-01  inserted in run <run 1>, from in/t_2025-03-01.csv
    v: a
2025-03-02  updated in run <run 1+>, from in/t_2025-03-02.csv
    v: a → b
2025-03-03  updated in run <run 1+>, from in/t_2025-03-03.csv
    v: b → c
