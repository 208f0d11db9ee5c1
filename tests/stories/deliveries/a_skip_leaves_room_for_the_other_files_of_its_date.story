system type: csv, path: "in/{date}/*.csv"
table strategy: append

write in/2025-03-01/a.csv
n
1
---

apply
---

write in/2025-03-01/a.csv
n
100
---

apply --skip-extract 2025-03-01
---
run 2, bronze.t: succeeded
  note: in/2025-03-01/a.csv is skipped for good
  note: no new extract; the last is of 2025-03-01

write in/2025-03-01/b.csv
n
2
---

apply
---

write in/2025-03-01/c.csv
n
3,broken
---

apply --skip-extract 2025-03-01
---
run 4, bronze.t: succeeded
  note: in/2025-03-01/c.csv is skipped for good
  note: no new extract; the last is of 2025-03-01

apply
---

query SELECT n FROM t
---
n
1
2
