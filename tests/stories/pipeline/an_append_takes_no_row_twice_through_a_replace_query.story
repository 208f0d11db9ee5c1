# An append takes no row twice through a `replace` query. The orders have no extract of the second date.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    o: { source: { system: erp }, strategy: replace }
    c: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    m: { logic: m.sql, strategy: replace }
    t: { logic: t.sql, strategy: append }
---

write m.sql
SELECT oid, name FROM o JOIN c ON c.id = buyer AND _is_current
---

write t.sql
SELECT oid, name FROM new_rows(m)
---

write o_2025-03-01.csv
oid,buyer
1,7
---

write o_2025-03-03.csv
oid,buyer
3,7
---

write c_2025-03-01.csv
id,name
7,Ann
---

write c_2025-03-02.csv
id,name
7,Ann
---

write c_2025-03-03.csv
id,name
7,Ann
---

apply --select o,c,m
---

apply --select t
---
run 2, bronze.o: skipped
run 2, bronze.c: skipped
run 2, bronze.m: skipped
run 2, bronze.t as of 2025-03-01: rows_read 1, rows_written 1, inserted 1
  note: input not refreshed: bronze.m
run 2, bronze.t as of 2025-03-02: failed
error: bronze.t: SourceError: t.sql for 2025-03-02: bronze.m does not have each delivery of bronze.o just once, so rows would be appended twice or not at all
  help: write the query of bronze.m into this one, with new_rows for the table whose rows are to be appended; a periodic snapshot has current_date in its rows
The earlier dates are committed.
exit code 1

write t.sql
SELECT oid, name FROM m
---

apply --select t
---
run 3, bronze.o: skipped
run 3, bronze.c: skipped
run 3, bronze.m: skipped
run 3, bronze.t as of 2025-03-02: failed
  note: input not refreshed: bronze.m
error: bronze.t: SourceError: t.sql for 2025-03-02: bronze.m does not have each delivery of bronze.o just once, so rows would be appended twice or not at all
  help: write the query of bronze.m into this one, with new_rows for the table whose rows are to be appended; a periodic snapshot has current_date in its rows
Nothing was written.
exit code 1

write t.sql
SELECT oid, name FROM new_rows(o) JOIN c ON c.id = buyer AND _is_current
---

apply
---

query SELECT oid FROM t
---
oid
1
3

# Each load of the query in between has all rows of an `append` table.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    o: { source: { system: erp }, strategy: append }
    m: { logic: m.sql, strategy: replace }
    t: { logic: t.sql, strategy: append }
---

write m.sql
SELECT oid FROM o WHERE oid > 0
---

write t.sql
SELECT oid FROM new_rows(m)
---

write o_2025-03-01.csv
oid
1
---

write o_2025-03-02.csv
oid
2
---

apply --select o,m
---

apply --select t
---
run 2, bronze.o: skipped
run 2, bronze.m: skipped
run 2, bronze.t as of 2025-03-01: failed
  note: input not refreshed: bronze.m
error: bronze.t: SourceError: t.sql for 2025-03-01: bronze.m does not have each delivery of bronze.o just once, so rows would be appended twice or not at all
  help: write the query of bronze.m into this one, with new_rows for the table whose rows are to be appended; a periodic snapshot has current_date in its rows
Nothing was written.
exit code 1

write t.sql
SELECT oid FROM new_rows(o) WHERE oid > 0
---

apply
---

query SELECT oid FROM t
---
oid
1
2

# Without dates, a retry and a changed query append nothing, and new customers alone are refused.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    o: { source: { system: lists }, strategy: replace }
    c: { source: { system: lists }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    m: { logic: m.sql, strategy: replace }
    t: { logic: t.sql, strategy: append }
---

write m.sql
SELECT oid, name FROM o JOIN c ON c.id = buyer AND _is_current
---

write t.sql
SELECT oid, name FROM new_rows(m)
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

apply
---

write m.sql
SELECT oid, upper(name) AS name FROM o JOIN c ON c.id = buyer AND _is_current
---

apply
---

write c.csv
id,name
7,Anne
---

apply --select o,c,m
---

apply --select m
---

apply --select t
---
run 6, bronze.o: skipped
run 6, bronze.c: skipped
run 6, bronze.m: skipped
run 6, bronze.t: failed
  note: input not refreshed: bronze.m
error: bronze.t: SourceError: t.sql: bronze.m does not have each delivery of bronze.o just once, so rows would be appended twice or not at all
  help: write the query of bronze.m into this one, with new_rows for the table whose rows are to be appended; a periodic snapshot has current_date in its rows
Nothing was written.
exit code 1

write t.sql
SELECT oid, name FROM new_rows(o) JOIN c ON c.id = buyer AND _is_current
---

write o.csv
oid,buyer
2,7
---

apply
---

query SELECT oid, name FROM t
---
oid | name
1   | Ann
2   | Anne

# The first table of the query has no dates, so each date of the other would append it.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    o: { source: { system: lists }, strategy: replace }
    c: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    t: { logic: t.sql, strategy: append }
---

write t.sql
SELECT oid FROM o JOIN c ON c.id = buyer AND _is_current
---

write o.csv
oid,buyer
1,7
---

write c_2025-03-01.csv
id,name
7,Ann
---

write c_2025-03-02.csv
id,name
7,Ann
---

apply --select o,c
---

apply --select t
---
run 2, bronze.o: skipped
run 2, bronze.c: skipped
run 2, bronze.t as of 2025-03-01: failed
  note: input not refreshed: bronze.o
  note: input not refreshed: bronze.c
error: bronze.t: SourceError: t.sql for 2025-03-01: bronze.o has no extract of 2025-03-01, so its rows would be appended again
  help: read the table whose rows are to be appended with new_rows, as in new_rows(bronze.o), and leave the tables that are joined to it as they are; a periodic snapshot has current_date in its rows
Nothing was written.
exit code 1

write t.sql
SELECT oid FROM new_rows(o) JOIN c ON c.id = buyer AND _is_current
---

apply
---

query SELECT oid FROM t
---
oid
1

# A lookup may have the same rows in each load, once the query says which table has the rows.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    o: { source: { system: erp }, strategy: replace }
    price: { source: { system: erp }, strategy: append }
    m: { logic: m.sql, strategy: replace }
    t: { logic: t.sql, strategy: append }
---

write m.sql
SELECT max(euros) AS euros FROM price
---

write t.sql
SELECT oid, euros FROM o CROSS JOIN m
---

write o_2025-03-01.csv
oid
1
---

write o_2025-03-02.csv
oid
2
---

write price_2025-03-01.csv
euros
5
---

write price_2025-03-02.csv
euros
6
---

apply --select o,price,m
---

apply --select t
---
run 2, bronze.o: skipped
run 2, bronze.price: skipped
run 2, bronze.m: skipped
run 2, bronze.t as of 2025-03-01: failed
  note: input not refreshed: bronze.o
  note: input not refreshed: bronze.m
error: bronze.t: SourceError: t.sql for 2025-03-01: bronze.m does not have each delivery of bronze.price just once, so rows would be appended twice or not at all
  help: if bronze.m is only a lookup, read the table whose rows are to be appended with new_rows, as in new_rows(bronze.o), and leave the tables that are joined to it as they are; otherwise write the query of bronze.m into this one, with new_rows for the table whose rows are to be appended; a periodic snapshot has current_date in its rows
Nothing was written.
exit code 1

write t.sql
SELECT oid, euros FROM new_rows(o) CROSS JOIN m
---

apply
---

query SELECT oid, euros FROM t
---
oid | euros
1   | 5
2   | 6
