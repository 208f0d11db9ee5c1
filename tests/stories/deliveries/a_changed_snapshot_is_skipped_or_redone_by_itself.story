system type: csv, path: "in_{date}.csv"
table business_key: [id], strategy: scd2, merge: { snapshot: true }

write in_2025-03-01.csv
id,city
1,Oslo
---

write in_2025-03-02.csv
id,city
1,Lima
---

apply
---

write in_2025-03-01.csv
id,city
1,Bonn
---

apply
---
run 2, bronze.t: failed
  note: no new extract; the last is of 2025-03-02
error: bronze.t: LeftOutError: in_2025-03-01.csv has changed since it was merged, and the change is left out
  help: `pipetree apply --select bronze.t --redo-from 2025-03-01` takes it in, as `on_changed_past: redo` under `source` does by itself; `pipetree apply --select bronze.t --skip-extract 2025-03-01` leaves the table as it is
Nothing was written.
exit code 1

untouched bronze.t

apply --skip-extract 2025-03-01
---
run 3, bronze.t: succeeded
  note: in_2025-03-01.csv is skipped for good
  note: no new extract; the last is of 2025-03-02

unchanged bronze.t

apply
---

query SELECT city FROM t
---
city
Oslo
Lima

restart
system type: csv, path: "in_{date}.csv"
table source: { system: erp, on_changed_past: redo }, business_key: [id], strategy: scd2, merge: { snapshot: true }

write in_2025-03-01.csv
id,city
1,Oslo
---

write in_2025-03-03.csv
id,city
1,Lima
---

apply
---

write in_2025-03-01.csv
id,city
1,Bonn
---

write in_2025-03-02.csv
id,city
1,Pune
---

apply
---
run 2, bronze.t as of 2025-03-01: init, rows_read 1, rows_written 1, inserted 1
  note: on_changed_past: the files of 2025-03-01 are not those that were merged
  note: put back to before 2025-03-01, to merge again from there
run 2, bronze.t as of 2025-03-02: rows_read 1, rows_written 2, updated 1
run 2, bronze.t as of 2025-03-03: rows_read 1, rows_written 2, updated 1

query SELECT city, CAST(_valid_from AS DATE) AS since FROM t
---
city | since
Bonn | 2025-03-01
Pune | 2025-03-02
Lima | 2025-03-03

apply
---

untouched bronze.t
