system type: csv, path: "in_{date}.csv"
table business_key: [id], strategy: scd2, merge: { snapshot: true }

write in_2025_03_01.csv
id,city
1,Oslo
---

write in_02.03.2025.csv
id,city
1,Lima
---

write in_20250303_0600.csv
id,city
1,Pune
---

write in_template.csv
id,city
---

apply
---
run 1, bronze.t as of 2025-03-01: rows_read 1, rows_written 1, inserted 1
run 1, bronze.t as of 2025-03-02: rows_read 1, rows_written 2, updated 1
run 1, bronze.t as of 2025-03-03T06:00:00Z: rows_read 1, rows_written 2, updated 1

write in_250304.csv
id,city
1,Rome
---

write IN_2025-03-05.csv
id,city
1,Bonn
---

apply
---
run 2, bronze.t: failed
error: bronze.t: SourceError: IN_2025-03-05.csv, in_250304.csv nearly matches `path`, and would be left out
  help: if it is an extract, give it the letter case of `path` and a date like 2026-01-31 or 2026-01-31T180000; otherwise pass over it with `ignore_files: [IN_2025-03-05.csv]` on the system
Nothing was written.
exit code 1

untouched bronze.t

remove IN_2025-03-05.csv
write in_2025-03-05.csv
id,city
1,Bonn
---

system type: csv, path: "in_{date}.csv", ignore_files: [in_250304.csv]
apply
---

query SELECT city FROM t ORDER BY _valid_from
---
city
Oslo
Lima
Pune
Bonn
