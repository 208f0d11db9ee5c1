system type: csv, path: "in/{date}/*.csv"
table strategy: append

write in/2025-03-01/a.csv
n
1
---

write in/2025-03-03/a.csv
n
3
---

apply
---

write in/2025-03-01/b.csv
n
10
---

write in/2025-03-02/a.csv
n
2
---

write in/2025-03-03/b.csv
n
30
---

apply
---
run 2, bronze.t as of 2025-03-03: rows_read 1, rows_written 1, inserted 1
  note: in/2025-03-01/b.csv has come late, and is added with the table's last date, 2025-03-03; --redo-from 2025-03-01 gives it its own
run 2, bronze.t as of 2025-03-03: rows_read 1, rows_written 1, inserted 1
  note: in/2025-03-02/a.csv has come late, and is added with the table's last date, 2025-03-03; --redo-from 2025-03-02 gives it its own
run 2, bronze.t as of 2025-03-03: rows_read 1, rows_written 1, inserted 1

apply
---

untouched bronze.t

write in/2025-03-02/a.csv
n
20
---

apply
---
run 4, bronze.t: failed
  note: no new extract; the last is of 2025-03-03
error: bronze.t: LeftOutError: in/2025-03-02/a.csv has changed since it was merged, and the change is left out
  help: `pipetree apply --select bronze.t --redo-from 2025-03-02` takes it in, as `on_changed_past: redo` under `source` does by itself; `pipetree apply --select bronze.t --skip-extract 2025-03-02` leaves the table as it is
Nothing was written.
exit code 1

untouched bronze.t

apply --redo-from 2025-03-02
---

query SELECT n FROM t
---
n
1
3
10
20
30

apply
---

untouched bronze.t
