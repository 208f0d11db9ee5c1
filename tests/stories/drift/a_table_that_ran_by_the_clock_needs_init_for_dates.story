table business_key: [id], strategy: scd2, merge: { snapshot: true }
load
id,v
1,a
---

system type: csv, path: "in_{date}.csv"

write in_2025-03-01.csv
id,v
1,b
---

apply
---
run 2, bronze.t as of 2025-03-01: failed, rows_read 1
error: bronze.t: DataError: the run time 2025-03-01T00:00:00Z is not after the table's last run time, <run 1>
  to pass over this extract for good: pipetree apply --select bronze.t --skip-extract 2025-03-01
  help: the table has been loaded by the clock so far; `pipetree apply --select bronze.t --init` builds its history anew from the dated files that are there
Nothing was written.
exit code 1

apply --init
---

query SELECT v FROM t
---
v
b
