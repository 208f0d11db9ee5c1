# `header` names the columns of the changes. The full load lacks the first.
system type: csv, path: dms, changes: dms, header: [Op, at, id, v]
table business_key: [id], strategy: scd2, merge: { valid_from: at }

write dms/LOAD00000001.csv
2025-03-01 08:00:00,1,a
2025-03-01 08:00:00,2,b
---

write dms/LOAD00000002.csv
I,2025-03-01 08:00:00,3,c
---

apply
---
run 1, bronze.t: rows_read 3, rows_written 3, inserted 3

write dms/20250302-101500123.csv
D,2025-03-02 10:00:00,1,a
I,2025-03-02 10:00:00,1,z
D,2025-03-02 10:00:00,2,
---

apply
---
run 2, bronze.t: rows_read 3, rows_written 4, duplicates_dropped 1, updated 1, deleted 1
  note: 1 duplicate row(s) dropped

query SELECT id, v FROM t WHERE _is_current
---
id | v
1  | z
3  | c

write dms/20250303-101500123.csv
X,2025-03-03 10:00:00,1,a
---

apply
---
run 3, bronze.t: failed, rows_read 1
error: bronze.t: DataError: dms/20250303-101500123.csv has events that `changes: dms` does not know
  _op = X
  help: it knows I, U, D; have the others left out of the delivery
Nothing was written.
exit code 1

untouched bronze.t
