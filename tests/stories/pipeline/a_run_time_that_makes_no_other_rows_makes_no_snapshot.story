# A column that is made of the run time may well be the same on the next day.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' } }
bronze:
  tables:
    o: { source: { system: erp }, strategy: append }
    m: { logic: m.sql, strategy: replace }
    t: { logic: t.sql, strategy: append }
---

write m.sql
SELECT oid, due < current_date AS overdue FROM o
---

write t.sql
SELECT oid, overdue FROM new_rows(m)
---

write o_2025-03-01.csv
oid,due
1,2025-02-01
---

apply
---

write o_2025-03-02.csv
oid,due
2,2025-02-01
---

apply --select o,m
---

apply --select t
---
run 3, bronze.o: skipped
run 3, bronze.m: skipped
run 3, bronze.t as of 2025-03-02: failed
  note: input not refreshed: bronze.m
error: bronze.t: SourceError: t.sql for 2025-03-02 gives 1 row(s) that the table has already, as the run time has not made them other ones
  help: to append only what has been delivered, read that table with new_rows; for a periodic snapshot, select current_date as a column of its own, and now() too if there are several in a day; `pipetree restore` takes back an earlier snapshot of the day
Nothing was written.
exit code 1

query SELECT oid FROM t
---
oid
1

write t.sql
SELECT oid, overdue, current_date AS day FROM new_rows(m)
---

apply
---

query SELECT oid, day FROM t
---
oid | day
1   | NULL
1   | 2025-03-02
2   | 2025-03-02

# A filter by it may well pick the same rows.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' } }
bronze:
  tables:
    o: { source: { system: erp }, strategy: append }
    m: { logic: m.sql, strategy: replace }
    t: { logic: t.sql, strategy: append }
---

write m.sql
SELECT oid, due, current_date AS day FROM o
---

write t.sql
SELECT oid, due FROM new_rows(m) WHERE due <= day
---

write o_2025-03-01.csv
oid,due
1,2025-02-01
---

apply
---

write o_2025-03-02.csv
oid,due
2,2025-02-01
---

apply --select o,m
---

apply --select t
---
run 3, bronze.o: skipped
run 3, bronze.m: skipped
run 3, bronze.t as of 2025-03-02: failed
  note: input not refreshed: bronze.m
error: bronze.t: SourceError: t.sql for 2025-03-02 gives 1 row(s) that the table has already, as the run time has not made them other ones
  help: to append only what has been delivered, read that table with new_rows; for a periodic snapshot, select current_date as a column of its own, and now() too if there are several in a day; `pipetree restore` takes back an earlier snapshot of the day
Nothing was written.
exit code 1

query SELECT oid FROM t
---
oid
1

write t.sql
SELECT oid, due FROM new_rows(o)
---

apply --select t --init
---

query SELECT oid FROM t
---
oid
1
2

# A second snapshot of one day has the same date.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: o.csv } }
bronze:
  tables:
    o: { source: { system: erp }, business_key: [oid], strategy: scd1 }
    t: { logic: t.sql, strategy: append }
---

write t.sql
SELECT oid, current_date AS day FROM o
---

write o.csv
oid
1
---

apply --as-of 2025-03-01T08:00:00
---

write o.csv
oid
2
---

apply --as-of 2025-03-01T20:00:00
---
run 2, bronze.o as of 2025-03-01T20:00:00Z: rows_read 1, rows_written 1, inserted 1
run 2, bronze.t as of 2025-03-01T20:00:00Z: failed
error: bronze.t: SourceError: t.sql gives 1 row(s) that the table has already, as the run time has not made them other ones
  help: to append only what has been delivered, read that table with new_rows; for a periodic snapshot, select current_date as a column of its own, and now() too if there are several in a day; `pipetree restore` takes back an earlier snapshot of the day
This table is as it was.
exit code 1

apply --as-of 2025-03-02T08:00:00
---

query SELECT oid, day FROM t
---
oid | day
1   | 2025-03-01
1   | 2025-03-02
2   | 2025-03-02

# Rows that the day picks are other ones, even if they look alike.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' } }
bronze:
  tables:
    o: { source: { system: erp }, strategy: append }
    t: { logic: t.sql, strategy: append }
---

write t.sql
SELECT count(*) AS n FROM o WHERE due = current_date
---

write o_2025-03-01.csv
oid,due
1,2025-03-01
---

write o_2025-03-02.csv
oid,due
2,2025-03-02
---

apply
---

query SELECT n FROM t
---
n
1
1

# A table that takes two snapshots of one day at once has neither yet.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: o.csv } }
bronze:
  tables:
    o: { source: { system: erp }, strategy: append }
    m: { logic: m.sql, strategy: replace }
    t: { logic: t.sql, strategy: append }
---

write m.sql
SELECT oid, current_date AS day FROM o
---

write t.sql
SELECT oid, day FROM new_rows(m)
---

write o.csv
oid
1
---

apply --select o,m --as-of 2025-03-01T08:00:00
---

write o.csv
oid
2
---

apply --as-of 2025-03-01T20:00:00
---
run 2, bronze.o as of 2025-03-01T20:00:00Z: rows_read 1, rows_written 1, inserted 1
run 2, bronze.m as of 2025-03-01T20:00:00Z: rows_read 2, rows_written 2, inserted 2
run 2, bronze.t as of 2025-03-01T20:00:00Z: failed
error: bronze.t: SourceError: t.sql: bronze.m has several snapshots of 2025-03-01, so rows of bronze.o would be appended twice
  help: write the query of bronze.m into this one; or remove its earlier loads with `pipetree vacuum --select bronze.m --retain 0s`, if this table is new
This table is as it was.
exit code 1

pipetree vacuum --select bronze.m --retain 0s
---

apply --select t --as-of 2025-03-01T21:00:00
---

query SELECT oid, day FROM t
---
oid | day
1   | 2025-03-01
2   | 2025-03-01
