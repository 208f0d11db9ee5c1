system type: csv, path: "in/*.csv"
table business_key: [id], strategy: scd2, merge: { snapshot: true }

write in/t_2025-03-01_a7f.csv
id
1
2
---

write in/t_2025-03-02_b81.csv
id
1
---

apply
---
run 1, bronze.t: failed, rows_read 3
error: bronze.t: SourceError: many keys come more than once in this snapshot, and these files differ by a date: in/t_2025-03-01_a7f.csv, in/t_2025-03-02_b81.csv
  help: if they are daily copies, merge them one by one with `path: "in/t_{date}*.csv"`, and with --init if the table has been loaded already; if they are parts of one extract, set `on_duplicates: resolve` under `merge`, which keeps the row with the highest sequence_by, or else the greatest
Nothing was written.
exit code 1

system type: csv, path: "in/t_{date}*.csv"
apply
---

query SELECT id, _is_current FROM t
---
id | _is_current
1  | true
2  | false
