# The full load has the time of its transfer, which is after these changes.
system type: csv, path: dms, changes: dms, header: [Op, at, id, v]
table business_key: [id], strategy: scd2, merge: { valid_from: at }

write dms/LOAD00000001.csv
2025-03-01 00:05:00,1,a
2025-03-01 00:05:00,2,a
---

write dms/20250301-001000000.csv
U,2025-03-01 00:04:00,1,b
D,2025-03-01 00:04:00,2,
---

apply
---

remove dms/20250301-001000000.csv
apply
---
run 2, bronze.t: succeeded
  note: no new file; dms/LOAD00000001.csv has been loaded already

query SELECT id, v FROM t WHERE _is_current
---
id | v
1  | b

write dms/LOAD00000001.csv
2025-03-09 00:05:00,1,c
---

apply
---
run 3, bronze.t: failed
error: bronze.t: SourceError: dms/LOAD00000001.csv is a new full load, which does not tell the keys that are gone since the last
  help: take the older changes away, and run with --init; or list it under the system's `ignore_files`
Nothing was written.
exit code 1

restart
system type: csv, path: dms, changes: dms, header: [Op, at, id, v]
table business_key: [id], strategy: scd1

write dms/LOAD00000001.csv
2025-03-01 00:05:00,1,a
2025-03-01 00:05:00,2,a
---

write dms/20250301-001000000.csv
U,2025-03-01 00:04:00,1,b
D,2025-03-01 00:04:00,2,
---

apply
---

remove dms/20250301-001000000.csv
apply
---
run 2, bronze.t: succeeded
  note: no new file; dms/LOAD00000001.csv has been loaded already

query SELECT id, v FROM t WHERE NOT _is_deleted
---
id | v
1  | b

write dms/LOAD00000001.csv
2025-03-09 00:05:00,1,c
---

apply
---
run 3, bronze.t: failed
error: bronze.t: SourceError: dms/LOAD00000001.csv is a new full load, which does not tell the keys that are gone since the last
  help: take the older changes away, and run with --init; or list it under the system's `ignore_files`
Nothing was written.
exit code 1

# Another of its files is no better, though no row shows the one change.
restart
system type: csv, path: dms, changes: dms, header: [Op, id]
table business_key: [id], strategy: scd1, merge: { delete_mode: hard }

write dms/20250301-001000000.csv
D,1
---

apply
---

write dms/LOAD00000001.csv
1
---

apply
---
run 2, bronze.t: failed, rows_read 1
error: bronze.t: DataError: dms/LOAD00000001.csv has a full load, and the table has had changes already
  in the full load: id = 1
  help: if it has only come late, `pipetree restore` the table to before those changes, and run again; if the task has loaded the table anew, take the older changes away and run with --init; or list it under `ignore_files`
Nothing was written.
exit code 1
