# A key that has not changed would be appended once for each date.
write pipeline.yaml
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    customer: { source: { system: erp }, business_key: [id], strategy: scd2 }
    orders: { source: { system: erp }, strategy: replace }
    t: { logic: t.sql, strategy: append }
---

write in/customer_2025-03-01.csv
id,name
1,Ann
2,Bo
---

write in/customer_2025-03-02.csv
id,name
1,Ann
2,Bob
---

write in/orders_2025-03-01.csv
no,id
10,2
---

write in/orders_2025-03-02.csv
no,id
11,2
---

write t.sql
SELECT id, name FROM bronze.customer WHERE _is_current
---

apply
---
run 1, bronze.customer as of 2025-03-01: rows_read 2, rows_written 2, inserted 2
run 1, bronze.customer as of 2025-03-02: rows_read 2, rows_written 2, updated 1, unchanged 1
run 1, bronze.orders as of 2025-03-01: rows_read 1, rows_written 1, inserted 1
run 1, bronze.orders as of 2025-03-02: rows_read 1, rows_written 1, inserted 1
run 1, bronze.t: failed
error: bronze.t: ConfigError: t.sql: it reads all rows of bronze.customer, so each run would append them again
  help: use `strategy: replace`, or scd2 for the history of a key; a periodic snapshot has current_date in its rows
This table is as it was.
exit code 1

# The customers without an order come alone.
write t.sql
SELECT no, name FROM bronze.customer AS c LEFT JOIN bronze.orders AS o USING (id) WHERE c._is_current
---

apply
---
run 2, bronze.customer: succeeded
  note: no new extract; the last is of 2025-03-02
run 2, bronze.orders: succeeded
  note: no new extract; the last is of 2025-03-02
run 2, bronze.t: failed
error: bronze.t: ConfigError: t.sql: it reads all rows of bronze.customer, so each run would append them again
  help: if bronze.customer is only a lookup, read the table whose rows are to be appended with new_rows, as in new_rows(bronze.orders), and leave the tables that are joined to it as they are; otherwise use `strategy: replace`, or scd2 for the history of a key; a periodic snapshot has current_date in its rows
This table is as it was.
exit code 1

# Here the customers are not looked up by their key, so they may be the rows that are meant.
write t.sql
SELECT no, name FROM bronze.customer AS c JOIN bronze.orders AS o ON length(c.name) = o.id WHERE c._is_current
---

apply --select t
---
run 3, bronze.customer: skipped
run 3, bronze.orders: skipped
run 3, bronze.t: failed
  note: input not refreshed: bronze.customer
  note: input not refreshed: bronze.orders
error: bronze.t: ConfigError: t.sql: it reads all rows of bronze.customer, so each run would append them again
  help: if bronze.customer is only a lookup, read the table whose rows are to be appended with new_rows, as in new_rows(bronze.orders), and leave the tables that are joined to it as they are; otherwise use `strategy: replace`, or scd2 for the history of a key; a periodic snapshot has current_date in its rows
Nothing was written.
exit code 1

# A total of new rows is no new row.
write t.sql
SELECT n, name FROM bronze.customer CROSS JOIN (SELECT count(*) AS n FROM new_rows(bronze.orders)) WHERE _is_current
---

apply --select t
---
run 4, bronze.customer: skipped
run 4, bronze.orders: skipped
run 4, bronze.t: failed
  note: input not refreshed: bronze.customer
  note: input not refreshed: bronze.orders
error: bronze.t: ConfigError: t.sql: it reads all rows of bronze.customer, so each run would append them again
  help: if bronze.customer is only a lookup, read the table whose rows are to be appended with new_rows, as in new_rows(bronze.orders), and leave the tables that are joined to it as they are; otherwise use `strategy: replace`, or scd2 for the history of a key; a periodic snapshot has current_date in its rows
Nothing was written.
exit code 1

write t.sql
SELECT no, name FROM bronze.customer AS c JOIN bronze.orders AS o USING (id) WHERE c._is_current
---

apply
---
run 5, bronze.customer: succeeded
  note: no new extract; the last is of 2025-03-02
run 5, bronze.orders: succeeded
  note: no new extract; the last is of 2025-03-02
run 5, bronze.t as of 2025-03-01: rows_read 1, rows_written 1, inserted 1
run 5, bronze.t as of 2025-03-02: rows_read 1, rows_written 1, inserted 1

query SELECT no, name FROM t
---
no | name
10 | Bo
11 | Bob

# A layer in between changes nothing, unless it adds the date and that is kept.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    customer: { source: { system: erp }, business_key: [id], strategy: scd1 }
    layer: { logic: layer.sql, strategy: replace }
    t: { logic: t.sql, strategy: append }
---

write in/customer_2025-03-01.csv
id,name
1,Ann
---

write in/customer_2025-03-02.csv
id,name
1,Ann
2,Bo
---

write layer.sql
SELECT current_date AS day, id FROM bronze.customer WHERE NOT _is_deleted
---

write t.sql
SELECT id FROM new_rows(bronze.layer)
---

apply
---
run 1, bronze.customer as of 2025-03-01: rows_read 1, rows_written 1, inserted 1
run 1, bronze.customer as of 2025-03-02: rows_read 2, rows_written 1, inserted 1, unchanged 1
run 1, bronze.layer as of 2025-03-01: rows_read 1, rows_written 1, inserted 1
run 1, bronze.layer as of 2025-03-02: rows_read 2, rows_written 2, inserted 2
run 1, bronze.t as of 2025-03-01: failed
error: bronze.t: SourceError: t.sql for 2025-03-01: bronze.layer does not have each delivery of bronze.customer just once, so rows would be appended twice or not at all
  help: use `strategy: replace`, or scd2 for the history of a key; for a periodic snapshot, select its column day too
This table is as it was.
exit code 1

write t.sql
SELECT day, id FROM new_rows(bronze.layer)
---

apply
---
run 2, bronze.customer: succeeded
  note: no new extract; the last is of 2025-03-02
run 2, bronze.layer: succeeded
  note: no new date; the last is of 2025-03-02
run 2, bronze.t as of 2025-03-01: rows_read 1, rows_written 1, inserted 1
run 2, bronze.t as of 2025-03-02: rows_read 2, rows_written 2, inserted 2

query SELECT day, id FROM t
---
day        | id
2025-03-01 | 1
2025-03-02 | 1
2025-03-02 | 2

# A feed keeps its rows too, and has no dates here.
restart
write pipeline.yaml
systems: { cdc: { type: csv, path: 'in/*.csv' } }
bronze:
  tables:
    feed: { source: { system: cdc }, business_key: [id], strategy: scd2, merge: { valid_from: at } }
    t: { logic: t.sql, strategy: append }
---

write in/1.csv
id,at
1,2025-03-01T00:00:00Z
---

write t.sql
SELECT id FROM bronze.feed WHERE _is_current
---

apply
---
run 1, bronze.feed: rows_read 1, rows_written 1, inserted 1
run 1, bronze.t: failed
error: bronze.t: ConfigError: t.sql: it reads all rows of bronze.feed, so each run would append them again
  help: read the table whose rows are to be appended with new_rows, as in new_rows(bronze.feed), and leave the tables that are joined to it as they are; or use `strategy: replace`, or scd2 for the history of a key; a periodic snapshot has current_date in its rows
This table is as it was.
exit code 1
