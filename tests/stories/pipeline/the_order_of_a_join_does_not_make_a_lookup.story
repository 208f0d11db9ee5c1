# The order of a join does not make a table a lookup. The orders have no dates, so each date of the rates would append them.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    o: { source: { system: lists }, strategy: replace }
    r: { source: { system: erp }, strategy: replace }
    t: { logic: t.sql, strategy: append }
---

write t.sql
SELECT oid, rate FROM r JOIN o USING (currency)
---

write o.csv
oid,currency
1,EUR
---

write r_2025-03-01.csv
currency,rate
EUR,1
---

write r_2025-03-02.csv
currency,rate
EUR,2
---

apply --select o,r
---

apply --select t
---
run 2, bronze.o: skipped
run 2, bronze.r: skipped
run 2, bronze.t as of 2025-03-01: failed
  note: input not refreshed: bronze.o
  note: input not refreshed: bronze.r
error: bronze.t: SourceError: t.sql for 2025-03-01: bronze.o has no extract of 2025-03-01, so its rows would be appended again
  help: read the table whose rows are to be appended with new_rows, as in new_rows(bronze.r) or new_rows(bronze.o), and leave the tables that are joined to it as they are; a periodic snapshot has current_date in its rows
Nothing was written.
exit code 1

write t.sql
SELECT oid, rate FROM r JOIN new_rows(o) USING (currency)
---

apply
---

query SELECT oid, rate FROM t
---
oid | rate
1   | 1

# Without dates, new rates alone would append them.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    o: { source: { system: lists }, strategy: replace }
    r: { source: { system: lists }, strategy: replace }
    t: { logic: t.sql, strategy: append }
---

write t.sql
SELECT oid, rate FROM r JOIN o USING (currency)
---

write o.csv
oid,currency
1,EUR
---

write r.csv
currency,rate
EUR,1
---

apply
---

write r.csv
currency,rate
EUR,2
---

apply --select o,r
---

apply --select t
---
run 3, bronze.o: skipped
run 3, bronze.r: skipped
run 3, bronze.t: failed
  note: input not refreshed: bronze.o
  note: input not refreshed: bronze.r
error: bronze.t: SourceError: t.sql: bronze.o has no new extract, so its rows would be appended again
  help: read the table whose rows are to be appended with new_rows, as in new_rows(bronze.r) or new_rows(bronze.o), and leave the tables that are joined to it as they are; a periodic snapshot has current_date in its rows
Nothing was written.
exit code 1

write t.sql
SELECT oid, rate FROM r JOIN new_rows(o) USING (currency)
---

apply
---

write o.csv
oid,currency
2,EUR
---

apply
---

query SELECT oid, rate FROM t
---
oid | rate
1   | 1
2   | 2
