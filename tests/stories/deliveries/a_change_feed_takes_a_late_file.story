system type: csv, path: "in_{date}.csv"
table business_key: [id], strategy: scd2, merge: { valid_from: at }

write in_2025-03-01.csv
id,city,at
1,Oslo,2025-03-01 08:00
---

write in_2025-03-03.csv
id,city,at
1,Pune,2025-03-03 08:00
---

apply
---

write in_2025-03-02.csv
id,city,at
1,Lima,2025-03-02 08:00
---

apply
---
run 2, bronze.t as of 2025-03-03: rows_read 1, rows_written 2, late 1
  note: in_2025-03-02.csv has come late, and is added with the table's last date, 2025-03-03; --redo-from 2025-03-02 gives it its own

query SELECT city, CAST(_valid_to AS DATE) AS until FROM t
---
city | until
Oslo | 2025-03-02
Lima | 2025-03-03
Pune | NULL

apply
---

untouched bronze.t
