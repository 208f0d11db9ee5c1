# A condition that merely names the key picks no row for an order.
write pipeline.yaml
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    c: { source: { system: erp }, business_key: [id], strategy: scd1, merge: { delete_mode: hard } }
    o: { source: { system: erp }, strategy: replace }
    t: { logic: t.sql, strategy: append }
---

write in/c_2025-03-01.csv
id,name,boss
1,Ann,1
2,Bo,1
---

write in/o_2025-03-01.csv
no,id
10,2
---

write t.sql
SELECT name FROM o CROSS JOIN c WHERE c.id > 0
---

apply
---
run 1, bronze.c as of 2025-03-01: rows_read 2, rows_written 2, inserted 2
run 1, bronze.o as of 2025-03-01: rows_read 1, rows_written 1, inserted 1
run 1, bronze.t: failed
error: bronze.t: ConfigError: t.sql: it reads all rows of bronze.c, so each run would append them again
  help: if bronze.c is only a lookup, read the table whose rows are to be appended with new_rows, as in new_rows(bronze.o), and leave the tables that are joined to it as they are; otherwise use `strategy: replace`, or scd2 for the history of a key; a periodic snapshot has current_date in its rows
This table is as it was.
exit code 1

write t.sql
SELECT name FROM o CROSS JOIN c WHERE signum(c.id) = 1
---

apply --select t
---
run 2, bronze.c: skipped
run 2, bronze.o: skipped
run 2, bronze.t: failed
  note: input not refreshed: bronze.c
  note: input not refreshed: bronze.o
error: bronze.t: ConfigError: t.sql: it reads all rows of bronze.c, so each run would append them again
  help: if bronze.c is only a lookup, read the table whose rows are to be appended with new_rows, as in new_rows(bronze.o), and leave the tables that are joined to it as they are; otherwise use `strategy: replace`, or scd2 for the history of a key; a periodic snapshot has current_date in its rows
Nothing was written.
exit code 1

# Two dimensions that look each other up are looked up by no order.
write t.sql
SELECT c.name FROM o CROSS JOIN c JOIN c AS d ON c.id = d.id
---

apply --select t
---
run 3, bronze.c: skipped
run 3, bronze.o: skipped
run 3, bronze.t: failed
  note: input not refreshed: bronze.c
  note: input not refreshed: bronze.o
error: bronze.t: ConfigError: t.sql: it reads all rows of bronze.c, so each run would append them again
  help: if bronze.c is only a lookup, read the table whose rows are to be appended with new_rows, as in new_rows(bronze.o), and leave the tables that are joined to it as they are; otherwise use `strategy: replace`, or scd2 for the history of a key; a periodic snapshot has current_date in its rows
Nothing was written.
exit code 1

# An outer join keeps the customers that it does not find.
write t.sql
SELECT name FROM c LEFT JOIN o ON c.id = o.id CROSS JOIN o AS again
---

apply --select t
---
run 4, bronze.c: skipped
run 4, bronze.o: skipped
run 4, bronze.t: failed
  note: input not refreshed: bronze.c
  note: input not refreshed: bronze.o
error: bronze.t: ConfigError: t.sql: it reads all rows of bronze.c, so each run would append them again
  help: if bronze.c is only a lookup, read the table whose rows are to be appended with new_rows, as in new_rows(bronze.o), and leave the tables that are joined to it as they are; otherwise use `strategy: replace`, or scd2 for the history of a key; a periodic snapshot has current_date in its rows
Nothing was written.
exit code 1

# These are lookups: by a join, through another dimension, by a constant and in subqueries.
write t.sql
SELECT no, c.name, boss.name AS boss, first.name AS first, (SELECT max(name) FROM c AS s WHERE s.id = o.id) AS same
FROM o
LEFT JOIN c ON c.id = o.id
JOIN c AS boss ON boss.id = c.boss
JOIN c AS first ON first.id = 1
WHERE o.id IN (SELECT id FROM c)
---

apply
---

query SELECT no, name, boss, first, same FROM t
---
no | name | boss | first | same
10 | Bo   | Ann  | Ann   | Bo
