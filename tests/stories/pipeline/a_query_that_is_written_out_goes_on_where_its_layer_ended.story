# A query that is written out goes on where its layer ended, whichever table its join starts with.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    o: { source: { system: lists }, strategy: replace }
    r: { source: { system: lists }, strategy: replace }
    m: { logic: m.sql, strategy: replace }
    t: { logic: t.sql, strategy: append }
---

write m.sql
SELECT oid, rate FROM r JOIN o USING (currency)
---

write t.sql
SELECT * FROM m
---

write r.csv
currency,rate
EUR,1
---

write o.csv
oid,currency
1,EUR
---

apply
---

write o.csv
oid,currency
2,EUR
---

apply --select o,r,m
---

apply --select t
---
run 3, bronze.o: skipped
run 3, bronze.r: skipped
run 3, bronze.m: skipped
run 3, bronze.t: failed
  note: input not refreshed: bronze.m
error: bronze.t: SourceError: t.sql: bronze.m does not have each delivery of bronze.r just once, so rows would be appended twice or not at all
  help: write the query of bronze.m into this one, with new_rows for the table whose rows are to be appended; a periodic snapshot has current_date in its rows
Nothing was written.
exit code 1

write t.sql
SELECT oid, rate FROM r JOIN new_rows(o) USING (currency)
---

apply
---

query SELECT oid FROM t
---
oid
1
2

# The same with dates, and a dimension first.
restart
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
SELECT oid, name FROM c JOIN o ON id = buyer WHERE _is_current
---

write t.sql
SELECT * FROM m
---

write c_2025-03-01.csv
id,name
7,Ann
---

write o_2025-03-01.csv
oid,buyer
1,7
---

apply
---

write c_2025-03-02.csv
id,name
7,Ann
---

write o_2025-03-03.csv
oid,buyer
2,7
---

apply --select o,c,m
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
SELECT oid, name FROM c JOIN new_rows(o) ON id = buyer WHERE _is_current
---

apply
---

query SELECT oid FROM t
---
oid
1
2
