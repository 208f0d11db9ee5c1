system type: csv, path: "in/*.csv"
table business_key: [id], strategy: scd2, merge: { snapshot: true }

write in/price_2025-01.csv
id,price
1,20
---

write in/price_2025-02.csv
id,price
1,15
---

apply
---
run 1, bronze.t: failed, rows_read 2
error: bronze.t: SourceError: rows of one key tie and differ, and these files differ by a date: in/price_2025-01.csv, in/price_2025-02.csv
  help: if they are copies, name each after a day such as 2026-01-31, and merge them one by one with `path: "in/price_{date}.csv"`, and with --init if the table has been loaded already; if they are parts of one extract, set `on_duplicates: resolve` under `merge`, which keeps the row with the highest sequence_by, or else the greatest
Nothing was written.
exit code 1

remove in/price_2025-01.csv
remove in/price_2025-02.csv
write in/price_Q1_2025.csv
id,price
1,20
---

write in/price_Q2_2025.csv
id,price
1,15
---

apply
---
run 2, bronze.t: failed, rows_read 2
error: bronze.t: SourceError: rows of one key tie and differ, and these files differ by a date: in/price_Q1_2025.csv, in/price_Q2_2025.csv
  help: if they are copies, name each after a day such as 2026-01-31, and merge them one by one with `path: "in/price_{date}.csv"`, and with --init if the table has been loaded already; if they are parts of one extract, set `on_duplicates: resolve` under `merge`, which keeps the row with the highest sequence_by, or else the greatest
Nothing was written.
exit code 1

remove in/price_Q1_2025.csv
remove in/price_Q2_2025.csv
write in/price_2025-03-31.csv
id,price
1,20
---

write in/price_2025-06-30.csv
id,price
1,15
---

system type: csv, path: "in/price_{date}.csv"
apply
---

query SELECT price, _is_current FROM t
---
price | _is_current
20    | false
15    | true

# Months whose keys do not clash are parts of one extract.
restart
system type: csv, path: "in/*.csv"
table business_key: [id], strategy: scd2, merge: { snapshot: true }

write in/order_2025-01.csv
id
1
---

write in/order_2025-02.csv
id
2
---

apply
---

query SELECT id FROM t
---
id
1
2
