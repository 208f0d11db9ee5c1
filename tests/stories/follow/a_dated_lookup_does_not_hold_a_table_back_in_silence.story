# A dated lookup does not hold a table back in silence.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: lists }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    r: { source: { system: erp }, strategy: replace }
    t: { logic: t.sql, business_key: [id], strategy: scd2, merge: { snapshot: true } }
---

write t.sql
SELECT id, name, region FROM c JOIN r USING (city) WHERE _is_current
---

write r_2025-03-01.csv
city,region
Rome,South
---

write c.csv
id,name,city
1,Ann,Rome
---

apply
---

apply
---

write c.csv
id,name,city
1,Anne,Rome
2,Bo,Rome
---

apply --select c
---

apply --select t
---
run 4, bronze.c: skipped
run 4, bronze.r: skipped
run 4, bronze.t: failed
  note: input not refreshed: bronze.c
  note: input not refreshed: bronze.r
error: bronze.t: ConfigError: bronze.c has had a new delivery, which this table takes only with the next date of another parent
  help: `follow_dates: false` makes it run with each `apply`; `follow_dates: true` says that it is to wait
Nothing was written.
exit code 1

write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: lists }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    r: { source: { system: erp }, strategy: replace }
    t: { logic: t.sql, business_key: [id], strategy: scd2, merge: { snapshot: true }, follow_dates: true }
---

apply --select t
---
run 5, bronze.c: skipped
run 5, bronze.r: skipped
run 5, bronze.t: succeeded
  note: input not refreshed: bronze.c
  note: input not refreshed: bronze.r
  note: bronze.c has had a new delivery, which this table takes only with the next date of another parent
  note: no new date; the last is of 2025-03-01

write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: lists }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    r: { source: { system: erp }, strategy: replace }
    t: { logic: t.sql, business_key: [id], strategy: scd2, merge: { snapshot: true }, follow_dates: false }
---

apply
---

query SELECT id, name, _is_current FROM t
---
id | name | _is_current
1  | Ann  | false
1  | Anne | true
2  | Bo   | true

# An undated lookup holds from the next date, with a warning.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    o: { source: { system: erp }, strategy: append }
    price: { source: { system: lists }, strategy: replace }
    t: { logic: t.sql, strategy: append }
---

write t.sql
SELECT oid, euros FROM new_rows(o) CROSS JOIN price
---

write o_2025-03-01.csv
oid
1
---

write price.csv
euros
5
---

apply
---

write price.csv
euros
6
---

apply --select price
---

apply --select t
---
run 3, bronze.o: skipped
run 3, bronze.price: skipped
run 3, bronze.t: succeeded
  note: input not refreshed: bronze.o
  note: input not refreshed: bronze.price
  note: bronze.price has had a new delivery, which this table takes only with the next date of another parent; `follow_dates: false` makes it run with each `apply`; `follow_dates: true` says that it is to wait
  note: no new date; the last is of 2025-03-01
  warning: history

write o_2025-03-02.csv
oid
2
---

apply
---

query SELECT oid, euros FROM t
---
oid | euros
1   | 5
2   | 6
