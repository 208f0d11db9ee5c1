# A file with a nearly right name is not passed over in silence.
system type: csv, path: "in/{date}.csv"
table business_key: [id], strategy: scd2, merge: { snapshot: true }

write in/2025-1-3.csv
id,v
1,c
---

write in/2025-01-04T18:00:00.csv
id,v
1,d
---

write in/latest.csv
id,v
1,e
---

write in/2025-01-02.CSV
id,v
1,b
---

apply
---
run 1, bronze.t as of 2025-01-02: rows_read 1, rows_written 1, inserted 1
run 1, bronze.t as of 2025-01-03: rows_read 1, rows_written 2, updated 1
run 1, bronze.t as of 2025-01-04T18:00:00Z: rows_read 1, rows_written 2, updated 1

query SELECT v FROM t
---
v
b
c
d

write in/20250102.csv
id,v
1,x
---

apply
---
run 2, bronze.t: failed
error: bronze.t: SourceError: in/2025-01-02.CSV and in/20250102.csv are both of 20250102
  help: a date has one extract; move one of them away
Nothing was written.
exit code 1
