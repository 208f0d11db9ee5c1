system type: csv, path: "in_{date}.csv"
table business_key: [id], strategy: scd2, merge: { valid_from: at }

write in_2025-03-01.csv
id,city,at
1,Oslo,2025-03-01
---

write in_2025-03-03.csv
id,city,at
1,Lima,2025-03-02
---

apply
---

write in_2025-03-02.csv
id,city,at
1,Lmia,2025-03-02
---

apply
---
run 2, bronze.t as of 2025-03-03: failed, rows_read 1
  note: in_2025-03-02.csv has come late, and is added with the table's last date, 2025-03-03; --redo-from 2025-03-02 gives it its own
error: bronze.t: DataError: in_2025-03-02.csv has come late, and would overrule 1 event(s) that may be from newer files
  help: `pipetree apply --select bronze.t --redo-from 2025-03-02` merges the files in their order; `pipetree apply --select bronze.t --skip-extract 2025-03-02` leaves the table as it is
Nothing was written.
exit code 1

untouched bronze.t

apply --redo-from 2025-03-02
---

query SELECT city FROM t WHERE _is_current
---
city
Lima

# Without dates the last delivery holds, also if it is an earlier one again.
restart
table business_key: [id], strategy: scd2, merge: { valid_from: at }
load
id,city,at
1,Oslo,2025-03-01
---

load
id,city,at
1,Lima,2025-03-01
---

load
id,city,at
1,Oslo,2025-03-01
---

query SELECT city FROM t WHERE _is_current
---
city
Oslo

# A file that grows may correct its own event, and a retry then has nothing to do.
load
id,city,at
1,Oslo,2025-03-01
1,Pune,2025-03-01
---

apply
---

untouched bronze.t

query SELECT city FROM t WHERE _is_current
---
city
Pune
