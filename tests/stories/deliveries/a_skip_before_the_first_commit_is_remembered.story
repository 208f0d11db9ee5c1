system type: csv, path: "in_{date}.csv"
table business_key: [id], strategy: scd2, merge: { snapshot: true }

write in_2025-03-01.csv
id,city
1,Oslo,broken
---

apply --skip-extract 2025-03-01
---
run 1, bronze.t: succeeded
  note: in_2025-03-01.csv is skipped for good
  note: no new extract

write in_2025-03-02.csv
id,city
1,Lima
---

apply
---
run 2, bronze.t as of 2025-03-02: rows_read 1, rows_written 1, inserted 1

apply
---

query SELECT city FROM t
---
city
Lima
