# An append query that only looks incremental is refused.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    orders: { source: { system: erp }, strategy: append }
    cancel: { source: { system: erp }, strategy: append }
    d: { logic: d.sql, strategy: append }
---

write orders_2025-03-01.csv
oid,day
1,2025-03-01
---

write orders_2025-03-02.csv
oid,day
2,2025-03-02
---

write cancel_2025-03-01.csv
oid
9
---

write d.sql
SELECT oid FROM orders WHERE day <= current_date
---

apply --select orders,cancel
---

pipetree plan --select d
---
error: bronze.d: ConfigError: d.sql: it reads all rows of bronze.orders, so each run would append them again
  help: read only what is new, with new_rows(bronze.orders); or use `strategy: replace`; a periodic snapshot has current_date in its rows
exit code 1

write d.sql
SELECT oid FROM orders WHERE oid NOT IN (SELECT oid FROM new_rows(cancel))
---

pipetree plan --select d
---
error: bronze.d: ConfigError: d.sql: it reads all rows of bronze.orders, so each run would append them again
  help: read only what is new, with new_rows(bronze.orders); or use `strategy: replace`; a periodic snapshot has current_date in its rows
exit code 1

write d.sql
SELECT o.oid FROM orders AS o LEFT JOIN new_rows(cancel) AS c ON c.oid = o.oid
---

pipetree plan --select d
---
error: bronze.d: ConfigError: d.sql: it reads all rows of bronze.orders, so each run would append them again
  help: read only what is new, with new_rows(bronze.orders); or use `strategy: replace`; a periodic snapshot has current_date in its rows
exit code 1

write d.sql
SELECT oid FROM orders WHERE day = current_date
---

apply
---

query SELECT oid FROM d
---
oid
1
2
