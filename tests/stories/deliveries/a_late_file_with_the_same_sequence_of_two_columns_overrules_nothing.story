# A late file overrules nothing, also if its event ties in a sequence of two columns.
system type: csv, path: 'in/{date}.csv'

table business_key: [id], strategy: scd2, merge: { valid_from: at, sequence_by: [file, pos] }

write in/2025-03-02.csv
id,v,at,file,pos
1,right,2025-03-01,1,1
---

apply
---

write in/2025-03-01.csv
id,v,at,file,pos
1,typo,2025-03-01,1,1
---

apply
---
run 2, bronze.t as of 2025-03-02: failed, rows_read 1
  note: in/2025-03-01.csv has come late, and is added with the table's last date, 2025-03-02; --redo-from 2025-03-01 gives it its own
error: bronze.t: DataError: in/2025-03-01.csv has come late, and would overrule 1 event(s) that may be from newer files
  help: `pipetree apply --select bronze.t --redo-from 2025-03-01` merges the files in their order; `pipetree apply --select bronze.t --skip-extract 2025-03-01` leaves the table as it is
Nothing was written.
exit code 1

query SELECT v FROM t WHERE _is_current
---
v
right
