# The last two days have yesterday's orders again.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' } }
bronze:
  tables:
    o: { source: { system: erp }, strategy: append }
    t: { logic: t.sql, strategy: append }
---

write o_2025-03-01.csv
oid,day,amount
1,2025-03-01,5
---

write o_2025-03-02.csv
oid,day,amount
2,2025-03-02,5
---

write t.sql
SELECT oid FROM o WHERE day >= current_date - INTERVAL '1 day'
---

apply
---
run 1, bronze.o as of 2025-03-01: rows_read 1, rows_written 1, inserted 1
run 1, bronze.o as of 2025-03-02: rows_read 1, rows_written 1, inserted 1
run 1, bronze.t as of 2025-03-01: rows_read 1, rows_written 1, inserted 1
run 1, bronze.t as of 2025-03-02: failed
error: bronze.t: SourceError: t.sql for 2025-03-02 gives 1 row(s) that the table has already, as the run time has not made them other ones
  help: to append only what has been delivered, read that table with new_rows; for a periodic snapshot, select current_date as a column of its own, and now() too if there are several in a day; `pipetree restore` takes back an earlier snapshot of the day
The earlier dates are committed.
exit code 1

write t.sql
SELECT oid FROM new_rows(o)
---

apply
---

query SELECT oid FROM t
---
oid
1
2

write t.sql
SELECT oid FROM o WHERE date_trunc('month', day) = date_trunc('month', current_date)
---

apply --select t --init
---
run 3, bronze.o: skipped
run 3, bronze.t as of 2025-03-01: init, rows_read 1, rows_written 1, inserted 1
  note: input not refreshed: bronze.o
  note: init: 2 row(s) were replaced; to get them back: pipetree restore --select bronze.t --to-run <run 2>
run 3, bronze.t as of 2025-03-02: failed
error: bronze.t: SourceError: t.sql for 2025-03-02 gives 1 row(s) that the table has already, as the run time has not made them other ones
  help: to append only what has been delivered, read that table with new_rows; for a periodic snapshot, select current_date as a column of its own, and now() too if there are several in a day; `pipetree restore` takes back an earlier snapshot of the day
The earlier dates are committed.
exit code 1

write t.sql
SELECT oid FROM o WHERE day = current_date UNION ALL SELECT oid FROM o WHERE day = current_date - INTERVAL '1 day'
---

apply --select t --init
---
run 4, bronze.o: skipped
run 4, bronze.t as of 2025-03-01: init, rows_read 1, rows_written 1, inserted 1
  note: input not refreshed: bronze.o
  note: init: 1 row(s) were replaced; to get them back: pipetree restore --select bronze.t --to-run <run 3>
run 4, bronze.t as of 2025-03-02: failed
error: bronze.t: SourceError: t.sql for 2025-03-02 gives 1 row(s) that the table has already, as the run time has not made them other ones
  help: to append only what has been delivered, read that table with new_rows; for a periodic snapshot, select current_date as a column of its own, and now() too if there are several in a day; `pipetree restore` takes back an earlier snapshot of the day
The earlier dates are committed.
exit code 1

# A stamp does not make it another order.
write t.sql
SELECT oid, now() AS loaded_at FROM o WHERE day >= current_date - INTERVAL '1 day'
---

apply --select t --init
---
run 5, bronze.o: skipped
run 5, bronze.t as of 2025-03-01: init, rows_read 1, rows_written 1, inserted 1
  note: input not refreshed: bronze.o
  note: init: 1 row(s) were replaced; to get them back: pipetree restore --select bronze.t --to-run <run 4>
run 5, bronze.t as of 2025-03-02: failed
error: bronze.t: SourceError: t.sql for 2025-03-02 gives 1 row(s) that the table has already, as the run time has not made them other ones
  help: to append only what has been delivered, read that table with new_rows; for a periodic snapshot, select current_date as a column of its own, and now() too if there are several in a day; `pipetree restore` takes back an earlier snapshot of the day
The earlier dates are committed.
exit code 1

# One day's orders are other ones than the day's before, however alike they look.
write t.sql
SELECT amount FROM o WHERE day = current_date
---

apply --select t --init
---

query SELECT amount FROM t
---
amount
5
5

# Windows that do not overlap load.
write t.sql
SELECT oid FROM o WHERE day > current_date - INTERVAL '1 day'
---

apply --select t --init
---

query SELECT oid FROM t
---
oid
1
2
