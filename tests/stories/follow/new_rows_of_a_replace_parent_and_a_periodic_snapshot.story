# An append query over a replace parent needs new_rows, unless it is a periodic snapshot.
write pipeline.yaml
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    day: { source: { system: erp }, strategy: replace }
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    sales: { logic: sales.sql, strategy: append }
    stock: { logic: stock.sql, strategy: append, checks: { not_ahead: { expect: seen_on = current_date } } }
---

write sales.sql
SELECT d.id, t.v FROM day AS d JOIN t ON t.id = 1 AND t._is_current
---

write stock.sql
SELECT current_date AS seen_on, count(*) AS n FROM day
---

write in/day_2025-03-01.csv
id
10
---

write in/day_2025-03-03.csv
id
11
12
---

write in/t_2025-03-01.csv
id,v
1,a
---

write in/t_2025-03-02.csv
id,v
1,b
---

apply
---
run 1, bronze.day as of 2025-03-01: rows_read 1, rows_written 1, inserted 1
run 1, bronze.day as of 2025-03-03: rows_read 2, rows_written 2, inserted 2
run 1, bronze.t as of 2025-03-01: rows_read 1, rows_written 1, inserted 1
run 1, bronze.t as of 2025-03-02: rows_read 1, rows_written 2, updated 1
run 1, bronze.sales as of 2025-03-01: rows_read 1, rows_written 1, inserted 1
run 1, bronze.sales as of 2025-03-02: failed
run 1, bronze.stock as of 2025-03-01: rows_read 1, rows_written 1, inserted 1
run 1, bronze.stock as of 2025-03-03: rows_read 1, rows_written 1, inserted 1
error: bronze.sales: SourceError: sales.sql for 2025-03-02: bronze.day has no extract of 2025-03-02, so its rows would be appended again
  help: read the table whose rows are to be appended with new_rows, as in new_rows(bronze.day), and leave the tables that are joined to it as they are; a periodic snapshot has current_date in its rows
The earlier dates are committed.
exit code 1

write sales.sql
SELECT d.id, t.v FROM new_rows(day) AS d JOIN t ON t.id = 1 AND t._is_current
---

apply
---

query SELECT id, v FROM sales
---
id | v
10 | a
11 | b
12 | b

query SELECT seen_on, n FROM stock
---
seen_on    | n
2025-03-01 | 1
2025-03-03 | 2

write sales.sql
SELECT id, v FROM new_rows(t)
---

pipetree plan --select sales --brief
---
error: bronze.sales: ConfigError: sales.sql: t has no new_rows, as its loads change the rows that it has
  help: new_rows is for `append` and `replace` tables and for change feeds; name this table itself
exit code 1
