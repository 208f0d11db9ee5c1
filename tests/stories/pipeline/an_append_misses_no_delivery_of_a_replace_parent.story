# An append misses no delivery of a `replace` parent that it reads whole.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    o: { source: { system: lists }, strategy: replace }
    t: { logic: t.sql, strategy: append }
---

write t.sql
SELECT oid FROM o
---

write o.csv
oid
1
---

apply
---

write o.csv
oid
2
---

apply --select o
---

write o.csv
oid
3
---

apply --select o
---

apply --select t
---
run 4, bronze.o: skipped
run 4, bronze.t: failed
  note: input not refreshed: bronze.o
error: bronze.t: SourceError: t.sql: bronze.o has had 2 deliveries since this table's last run, and only the last would be appended
  help: read the table whose rows are to be appended with new_rows, as in new_rows(bronze.o), and leave the tables that are joined to it as they are; `pipetree restore` takes back a delivery that is not wanted
Nothing was written.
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
3

# Nor one that a layer has missed.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    o: { source: { system: lists }, strategy: replace }
    m: { logic: m.sql, strategy: replace }
    t: { logic: t.sql, strategy: append }
---

write m.sql
SELECT oid FROM o
---

write t.sql
SELECT oid FROM new_rows(m)
---

write o.csv
oid
1
---

apply
---

write o.csv
oid
2
---

apply --select o
---

write o.csv
oid
3
---

apply --select o,m
---

apply --select t
---
run 4, bronze.o: skipped
run 4, bronze.m: skipped
run 4, bronze.t: failed
  note: input not refreshed: bronze.m
error: bronze.t: SourceError: t.sql: bronze.m does not have each delivery of bronze.o just once, so rows would be appended twice or not at all
  help: write the query of bronze.m into this one, with new_rows for the table whose rows are to be appended; a periodic snapshot has current_date in its rows
Nothing was written.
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
3

# Nor the rows of a layer that has run without it.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    o: { source: { system: lists }, strategy: replace }
    m: { logic: m.sql, strategy: replace }
    t: { logic: t.sql, strategy: append }
---

write m.sql
SELECT oid FROM new_rows(o)
---

write t.sql
SELECT oid FROM m
---

write o.csv
oid
1
---

apply
---

write o.csv
oid
2
---

apply --select o,m
---

write o.csv
oid
3
---

apply --select o,m
---

apply --select t
---
run 4, bronze.o: skipped
run 4, bronze.m: skipped
run 4, bronze.t: failed
  note: input not refreshed: bronze.m
error: bronze.t: SourceError: t.sql: bronze.m has had 2 deliveries since this table's last run, and only the last would be appended
  help: read the table whose rows are to be appended with new_rows, as in new_rows(bronze.m), and leave the tables that are joined to it as they are; `pipetree restore` takes back a delivery that is not wanted
Nothing was written.
exit code 1

write t.sql
SELECT oid FROM new_rows(m)
---

apply
---

query SELECT oid FROM t
---
oid
1
2
3

# A stamp does not make new rows of those that come again through a layer.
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
SELECT oid FROM o
---

write t.sql
SELECT oid, now() AS loaded_at FROM m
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
