# `new_rows` go on where the former parent has ended, when a layer is put in between.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    o: { source: { system: erp }, strategy: append }
    t: { logic: t.sql, strategy: append }
---

write t.sql
SELECT oid FROM new_rows(o)
---

write o_2025-03-01.csv
oid
1
---

write o_2025-03-02.csv
oid
2
---

apply
---

write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    o: { source: { system: erp }, strategy: append }
    m: { logic: m.sql, strategy: append }
    t: { logic: t.sql, strategy: append }
---

write m.sql
SELECT oid FROM new_rows(o)
---

write t.sql
SELECT oid FROM new_rows(m)
---

write o_2025-03-03.csv
oid
3
---

apply
---

query SELECT oid FROM t
---
oid
1
2
3

apply --redo-from 2025-03-02
---

query SELECT oid FROM t
---
oid
1
2
3

# Without dates, the new layer's first load has rows that the table has had, and one that it has not.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    o: { source: { system: lists }, strategy: append }
    t: { logic: t.sql, strategy: append }
---

write t.sql
SELECT oid FROM new_rows(o)
---

write o.csv
oid
1
---

apply
---

write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    o: { source: { system: lists }, strategy: append }
    m: { logic: m.sql, strategy: append }
    t: { logic: t.sql, strategy: append }
---

write m.sql
SELECT oid FROM new_rows(o)
---

write t.sql
SELECT oid FROM new_rows(m)
---

write o.csv
oid
2
---

apply --select o,m
---

apply --select t
---
run 3, bronze.o: skipped
run 3, bronze.m: skipped
run 3, bronze.t: failed
  note: input not refreshed: bronze.m
error: bronze.t: ConfigError: t.sql: it now reads new_rows(bronze.m), and has had some of those rows by another way, from bronze.o
  help: apply once more with the former query, so that both tables have had the same deliveries, and change it then; or load this table anew with --init
Nothing was written.
exit code 1

write t.sql
SELECT oid FROM new_rows(o)
---

apply
---

write t.sql
SELECT oid FROM new_rows(m)
---

write o.csv
oid
3
---

apply
---

query SELECT oid FROM t
---
oid
1
2
3

# The layer is taken out again.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    o: { source: { system: lists }, strategy: append }
    t: { logic: t.sql, strategy: append }
---

write t.sql
SELECT oid FROM new_rows(o)
---

write o.csv
oid
4
---

apply
---

query SELECT oid FROM t
---
oid
1
2
3
4

# Another source takes over. One that begins later just goes on, and one that overlaps has to be sorted out.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    old: { source: { system: erp }, strategy: append }
    t: { logic: t.sql, strategy: append }
---

write t.sql
SELECT oid FROM new_rows(old)
---

write old_2025-03-01.csv
oid
1
---

apply
---

write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    old: { source: { system: erp }, strategy: append }
    next: { source: { system: erp }, strategy: append }
    last: { source: { system: erp }, strategy: append }
    t: { logic: t.sql, strategy: append }
---

write t.sql
SELECT oid FROM new_rows(next)
---

write next_2025-03-02.csv
oid
2
---

write last_2025-03-02.csv
oid
2
---

apply
---

write t.sql
SELECT oid FROM new_rows(last)
---

write last_2025-03-03.csv
oid
3
---

apply --select last
---

apply --select t
---
run 4, bronze.old: skipped
run 4, bronze.next: skipped
run 4, bronze.last: skipped
run 4, bronze.t: failed
  note: input not refreshed: bronze.last
error: bronze.t: ConfigError: t.sql: it now reads new_rows(bronze.last) in place of bronze.next, and may have had the earlier rows of that table
  help: to take those rows, apply once with a query that reads both, and filter out any that it has had; or load this table anew with --init
Nothing was written.
exit code 1

write t.sql
SELECT oid FROM new_rows(next) UNION ALL SELECT oid FROM new_rows(last) WHERE oid > 2
---

apply
---

write t.sql
SELECT oid FROM new_rows(last)
---

write last_2025-03-04.csv
oid
4
---

apply
---

query SELECT oid FROM t
---
oid
1
2
3
4

# Two layers come at once, and the former parent stays as a lookup.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    o: { source: { system: lists }, strategy: append }
    t: { logic: t.sql, strategy: append }
---

write t.sql
SELECT oid FROM new_rows(o)
---

write o.csv
oid
1
---

apply
---

write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    o: { source: { system: lists }, strategy: append }
    m: { logic: m.sql, strategy: append }
    k: { logic: k.sql, strategy: append }
    t: { logic: t.sql, strategy: append }
---

write m.sql
SELECT oid FROM new_rows(o)
---

write k.sql
SELECT oid FROM new_rows(m)
---

write t.sql
SELECT oid FROM new_rows(k) WHERE oid IN (SELECT oid FROM o)
---

apply
---

write o.csv
oid
2
---

apply
---

query SELECT oid FROM t
---
oid
1
2

# A source comes as a lookup goes, and brings all its rows. It is left out for a date, and goes on where it was.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    a: { source: { system: erp }, strategy: append }
    b: { source: { system: erp }, strategy: append }
    r: { source: { system: lists }, strategy: replace }
    t: { logic: t.sql, strategy: append }
---

write t.sql
SELECT oid FROM new_rows(a) CROSS JOIN r
---

write r.csv
x
1
---

write a_2025-03-01.csv
oid
1
---

write b_2025-03-01.csv
oid
101
---

apply
---

write t.sql
SELECT oid FROM new_rows(a) UNION ALL SELECT oid FROM new_rows(b)
---

write a_2025-03-02.csv
oid
2
---

apply
---

write t.sql
SELECT oid FROM new_rows(a)
---

write a_2025-03-03.csv
oid
3
---

apply
---

write t.sql
SELECT oid FROM new_rows(a) UNION ALL SELECT oid FROM new_rows(b)
---

write b_2025-03-04.csv
oid
104
---

apply
---

query SELECT oid FROM t
---
oid
1
101
104
2
3
