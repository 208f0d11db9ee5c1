# An append query takes each row once.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    orders: { source: { system: erp }, strategy: append }
    rate: { source: { system: erp }, strategy: replace }
    sales: { logic: sales.sql, strategy: append }
---

write orders.csv
id,amount
1,10
---

write rate.csv
rate
2
---

write sales.sql
SELECT id, amount * rate AS euros FROM orders, rate
---

apply
---
run 1, bronze.orders: rows_read 1, rows_written 1, inserted 1
run 1, bronze.rate: rows_read 1, rows_written 1, inserted 1
run 1, bronze.sales: failed
error: bronze.sales: ConfigError: sales.sql: it reads all rows of bronze.orders, so each run would append them again
  help: read the table whose rows are to be appended with new_rows, as in new_rows(bronze.orders) or new_rows(bronze.rate), and leave the tables that are joined to it as they are; or use `strategy: replace`, or scd2 for the history of a key; a periodic snapshot has current_date in its rows
This table is as it was.
exit code 1

write sales.sql
SELECT id, amount * rate AS euros FROM new_rows(orders), rate
---

apply
---

# Nothing has been delivered, so it does not run.
apply
---
run 3, bronze.orders: succeeded
  note: no new file; orders.csv has been loaded already
run 3, bronze.rate: rows_read 1, rows_written 1, inserted 1
run 3, bronze.sales: succeeded
  note: nothing to append; no parent has had a new delivery since its last run

# It misses two loads, and then takes both.
write orders.csv
id,amount
2,20
---

apply --select orders
---

write orders.csv
id,amount
3,30
---

write rate.csv
rate
3
---

apply --select orders,rate
---

apply
---

query SELECT id, euros FROM sales
---
id | euros
1  | 20
2  | 60
3  | 90

# The parent loses a load whose rows it has taken.
pipetree restore --select orders --to-run <run 4>
---

apply
---
run 8, bronze.orders: rows_read 1, rows_written 1, inserted 1
run 8, bronze.rate: rows_read 1, rows_written 1, inserted 1
run 8, bronze.sales: failed
error: bronze.sales: TableError: sales.sql: bronze.orders: loads that it had after run <run 5> have been undone, and this table has taken their rows through new_rows
  help: put this table back too, with `pipetree restore` to a run before those loads; or load it anew with --init
This table is as it was.
exit code 1

pipetree restore --select sales --to-run <run 2>
---

apply
---

query SELECT id, euros FROM sales
---
id | euros
1  | 20
2  | 60
3  | 90

pipetree query 'SELECT * FROM new_rows(orders)'
---
error: new_rows is for the query of a `logic` table, which has a last run
  help: name the table itself; `pipetree diff` shows what a run has added
exit code 1
