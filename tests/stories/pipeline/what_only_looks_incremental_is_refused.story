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
  help: read the table whose rows are to be appended with new_rows, as in new_rows(bronze.orders), and leave the tables that are joined to it as they are; or use `strategy: replace`, or scd2 for the history of a key; a periodic snapshot has current_date in its rows
exit code 1

write d.sql
SELECT oid FROM orders WHERE oid NOT IN (SELECT oid FROM new_rows(cancel))
---

pipetree plan --select d
---
error: bronze.d: ConfigError: d.sql: it reads all rows of bronze.orders, so each run would append them again
  help: read the table whose rows are to be appended with new_rows, as in new_rows(bronze.cancel) or new_rows(bronze.orders), and leave the tables that are joined to it as they are; or use `strategy: replace`, or scd2 for the history of a key; a periodic snapshot has current_date in its rows
exit code 1

write d.sql
SELECT o.oid FROM orders AS o LEFT JOIN new_rows(cancel) AS c ON c.oid = o.oid
---

pipetree plan --select d
---
error: bronze.d: ConfigError: d.sql: it reads all rows of bronze.orders, so each run would append them again
  help: read the table whose rows are to be appended with new_rows, as in new_rows(bronze.orders) or new_rows(bronze.cancel), and leave the tables that are joined to it as they are; or use `strategy: replace`, or scd2 for the history of a key; a periodic snapshot has current_date in its rows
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

# A stamp of the load makes no snapshot. A total with the time does.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    o: { source: { system: erp }, strategy: append }
    t: { logic: t.sql, strategy: append }
---

write t.sql
SELECT oid, now() AS loaded_at FROM o
---

write o_2025-03-01.csv
oid
1
---

write o_2025-03-02.csv
oid
2
---

apply --select o
---

pipetree plan --select t
---
error: bronze.t: ConfigError: t.sql: it reads all rows of bronze.o, so each run would append them again
  help: read the table whose rows are to be appended with new_rows, as in new_rows(bronze.o), and leave the tables that are joined to it as they are; or use `strategy: replace`, or scd2 for the history of a key; a periodic snapshot has current_date in its rows
exit code 1

write t.sql
SELECT count(*) AS n, now() AS counted_at FROM o
---

apply
---

query SELECT n FROM t
---
n
1
2

# The orders need not come first in the query.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    o: { source: { system: lists }, strategy: replace }
    c: { source: { system: lists }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    t: { logic: t.sql, strategy: append }
---

write t.sql
SELECT oid FROM c JOIN o ON c.id = buyer AND _is_current
---

write o.csv
oid,buyer
1,7
---

write c.csv
id,name
7,Ann
---

apply
---

write c.csv
id,name
7,Anne
---

apply --select o,c
---

apply --select t
---
run 3, bronze.o: skipped
run 3, bronze.c: skipped
run 3, bronze.t: failed
  note: input not refreshed: bronze.o
  note: input not refreshed: bronze.c
error: bronze.t: SourceError: t.sql: bronze.o has no new extract, so its rows would be appended again
  help: read the table whose rows are to be appended with new_rows, as in new_rows(bronze.o), and leave the tables that are joined to it as they are; a periodic snapshot has current_date in its rows
Nothing was written.
exit code 1

write t.sql
SELECT oid FROM c JOIN new_rows(o) ON c.id = buyer AND _is_current
---

write o.csv
oid,buyer
2,7
---

apply
---

query SELECT oid FROM t
---
oid
1
2
