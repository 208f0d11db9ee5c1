# The run time makes other rows of the same ones only while a column that is made of it is kept.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' } }
bronze:
  tables:
    o: { source: { system: erp }, strategy: append }
    m: { logic: m.sql, strategy: replace }
    n: { logic: n.sql, strategy: replace }
    t: { logic: t.sql, strategy: append }
---

write m.sql
SELECT oid, day, current_date AS seen FROM o
---

write n.sql
SELECT oid, day, seen AS as_of FROM m
---

write t.sql
SELECT oid FROM new_rows(n)
---

write o_2025-03-01.csv
oid,day
1,2025-03-01
---

write o_2025-03-02.csv
oid,day
2,2025-03-02
---

apply --select o,m,n
---

apply --select t
---
run 2, bronze.o: skipped
run 2, bronze.m: skipped
run 2, bronze.n: skipped
run 2, bronze.t as of 2025-03-01: failed
  note: input not refreshed: bronze.n
error: bronze.t: SourceError: t.sql for 2025-03-01: bronze.n does not have each delivery of bronze.o just once, so rows would be appended twice or not at all
  help: write the query of bronze.n into this one, with new_rows for the table whose rows are to be appended; for a periodic snapshot, select its column as_of too
Nothing was written.
exit code 1

write t.sql
SELECT oid FROM (SELECT oid, current_date AS seen FROM o)
---

apply --select t
---
run 3, bronze.o: skipped
run 3, bronze.m: skipped
run 3, bronze.n: skipped
run 3, bronze.t: failed
  note: input not refreshed: bronze.o
error: bronze.t: ConfigError: t.sql: it reads all rows of bronze.o, so each run would append them again
  help: read the table whose rows are to be appended with new_rows, as in new_rows(bronze.o), and leave the tables that are joined to it as they are; or use `strategy: replace`, or scd2 for the history of a key; a periodic snapshot has current_date in its rows
Nothing was written.
exit code 1

write t.sql
SELECT oid, as_of FROM n
---

apply
---

query SELECT oid, as_of FROM t
---
oid | as_of
1   | 2025-03-01
1   | 2025-03-02
2   | 2025-03-02

# That column may pick the rows instead.
write t.sql
SELECT oid FROM n WHERE day = as_of
---

apply --select t --init
---

query SELECT oid FROM t
---
oid
1
2

# A layer in between drops it.
write n.sql
SELECT oid, day, day AS as_of FROM m
---

write t.sql
SELECT oid, as_of FROM n
---

apply --select n --init
---

apply --select t --init
---
run 7, bronze.o: skipped
run 7, bronze.m: skipped
run 7, bronze.n: skipped
run 7, bronze.t as of 2025-03-01: init, failed
  note: input not refreshed: bronze.n
error: bronze.t: SourceError: t.sql for 2025-03-01: bronze.n does not have each delivery of bronze.o just once, so rows would be appended twice or not at all
  help: write the query of bronze.n into this one, with new_rows for the table whose rows are to be appended; a periodic snapshot has current_date in its rows
Nothing was written.
exit code 1
