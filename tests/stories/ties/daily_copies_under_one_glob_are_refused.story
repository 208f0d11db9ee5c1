system type: csv, path: "in/*.csv"
table business_key: [id], strategy: scd2, merge: { snapshot: true }

write in/price_2025-03-01.csv
id,price
1,20
---

write in/price_2025-03-02.csv
id,price
1,15
---

apply
---
run 1, bronze.t: failed, rows_read 2
error: bronze.t: SourceError: rows of one key tie and differ, and these files differ by a date: in/price_2025-03-01.csv, in/price_2025-03-02.csv
  help: if they are daily copies, merge them one by one with `path: "in/price_{date}.csv"`, and with --init if the table has been loaded already; if they are parts of one extract, set `on_duplicates: resolve` under `merge`, which keeps the row with the highest sequence_by, or else the greatest
Nothing was written.
exit code 1

system type: csv, path: "in/price_{date}.csv"
apply
---

query SELECT price, _is_current FROM t
---
price | _is_current
20    | false
15    | true

# If they are parts of one extract, the greatest row may count.
restart
system type: csv, path: "in/*.csv"
table business_key: [id], strategy: scd2, merge: { on_duplicates: resolve }

write in/price_2025-03-01.csv
id,price
1,20
---

write in/price_2025-03-02.csv
id,price
1,15
---

apply
---

query SELECT price FROM t
---
price
20
