# A query gets all rows of a parent that it has not read before, and no redo loses new rows.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    orders: { source: { system: erp }, strategy: replace }
    returns: { source: { system: erp }, strategy: append }
    d: { logic: d.sql, strategy: append, follow_dates: false }
    e: { logic: e.sql, strategy: append }
---

write d.sql
SELECT oid FROM new_rows(orders)
---

write e.sql
SELECT oid FROM new_rows(orders)
---

write orders_2025-03-01.csv
oid
1
---

write orders_2025-03-02.csv
oid
2
---

write returns_2025-03-01.csv
oid
100
---

apply
---

query SELECT oid FROM d
---
oid
1
2

write e.sql
SELECT oid FROM new_rows(orders) UNION ALL SELECT oid FROM new_rows(returns)
---

write returns_2025-03-03.csv
oid
101
---

apply
---

query SELECT oid FROM e
---
oid
1
100
101
2

restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    customer: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
    orders: { source: { system: lists }, strategy: replace }
    d: { logic: d.sql, strategy: append }
---

write d.sql
SELECT oid, name FROM new_rows(orders) JOIN customer AS c ON c.id = buyer AND _is_current
---

write customer_2025-03-01.csv
id,name
1,Ann
---

write orders.csv
oid,buyer
1,1
---

apply
---

write customer_2025-03-02.csv
id,name
1,Bo
---

write orders.csv
oid,buyer
2,1
---

apply
---

pipetree vacuum --retain 0s
---

apply --select d --redo-from 2025-03-01 --current-parents
---
run 3, bronze.customer: skipped
run 3, bronze.orders: skipped
run 3, bronze.d as of 2025-03-01: init, failed
  note: input not refreshed: bronze.customer
  note: input not refreshed: bronze.orders
  note: redone from 2025-03-01
error: bronze.d: TableError: d.sql for 2025-03-01: bronze.orders: the redo needs it as it was after run <run 1>, and vacuum has removed that state
  no date of this redo is committed
  help: this table has the only copy of its new_rows of then, so redo it from a later date; for later redos, make the parent an `append` table
Nothing was written.
exit code 1

untouched bronze.d

apply --select d --redo-from 2025-03-02
---

query SELECT oid FROM d
---
oid
1
2
