system type: csv, path: "in/**/*.csv"
table strategy: append

write in/batch.csv
n
1
---

write in/log.csv
n
10
---

apply
---

remove in/batch.csv
write in/done/batch.csv
n
1
---

write in/log.1.csv
n
10
20
---

write in/log.csv
n
30
---

apply
---
run 2, bronze.t: rows_read 2, rows_written 2, inserted 2
  note: in/log.1.csv has grown, and only its new rows are read
  note: not loaded again under a new name: in/done/batch.csv was in/batch.csv, in/log.1.csv was in/log.csv

apply
---

query SELECT n FROM t
---
n
1
10
20
30

# Two days may well have the same rows.
restart
system type: csv, path: "in_{date}.csv"
table strategy: append

write in_20250301.csv
n
1
---

apply
---

remove in_20250301.csv
write in_2025-03-02.csv
n
1
---

apply
---

write in_2025-03-01.csv
n
1
---

apply
---

query SELECT count(*) AS n FROM t
---
n
2
