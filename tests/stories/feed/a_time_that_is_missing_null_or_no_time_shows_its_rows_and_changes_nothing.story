# A time that is missing, NULL or no time shows its rows and changes nothing.
table business_key: [id], strategy: scd2, merge: { valid_from: at, delete_when: "op = 'D'" }

load
id,v,op,at
1,a,I,2025-03-01
2,b,I,soon
---
run 1, bronze.t: failed, rows_read 2
error: bronze.t: DataError: in in.csv, the column that merge.valid_from names is no date or time
  id = 2, at = soon
  help: deliver times like 2026-01-31 or 2026-01-31T18:00:00Z; for another spelling, pin the column to timestamp under `columns:`; for numbers, set `timestamp_format` on the system to epoch_seconds, epoch_millis or epoch_micros
Nothing was written.
exit code 1

load
id,v,op,at
1,a,I,1740787200000
---
run 2, bronze.t: failed, rows_read 1
error: bronze.t: DataError: in in.csv, the column that merge.valid_from names is no date or time
  id = 1, at = 1740787200000
  help: deliver times like 2026-01-31 or 2026-01-31T18:00:00Z; for another spelling, pin the column to timestamp under `columns:`; for numbers, set `timestamp_format` on the system to epoch_seconds, epoch_millis or epoch_micros
Nothing was written.
exit code 1

load
id,v,op,at
1,a,I,
---
run 3, bronze.t: failed, rows_read 1
error: bronze.t: DataError: in.csv has events whose at is NULL, so they have no place in the history
  without a time: id = 1
  help: correct the extract, or leave those rows out with source.where
Nothing was written.
exit code 1

load
id,v,op,at
1,a,I,2025-03-01
---

load
id,v,op,at
1,b,U,2025-03-02
7,x,I,
,x,I,
---
run 5, bronze.t: failed, rows_read 3
error: bronze.t: DataError: in.csv has events whose at is NULL, so they have no place in the history
  without a time: id = 7
  help: correct the extract, or leave those rows out with source.where
Nothing was written.
exit code 1

unchanged bronze.t

load
id,v,op
1,b,U
---
run 6, bronze.t: failed
error: bronze.t: SchemaError: in.csv: the extract has no column `at`, which merge.valid_from names
  help: did you mean one of id, v, op? If the extract calls it otherwise, map it with `rename:`.
Nothing was written.
exit code 1

unchanged bronze.t

load
id,v,op,att
1,b,U,2025-03-02
---
run 7, bronze.t: failed
error: bronze.t: SchemaError: in.csv: this looks like a rename: the extract no longer has at, and now has att
  help: if it is one, add `rename: { att: at }` to the table; to accept it as a new column, pin it: `columns: { att: date }`
Nothing was written.
exit code 1

unchanged bronze.t

load
id,v,op,at
1,b,U,soon
---
run 8, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column at: `soon` does not fit the column's type, date
  help: correct the extract, or pin the column to string with `columns: { at: string }`; for another spelling set `date_format`, `timestamp_format` or `null_values`
Nothing was written.
exit code 1

unchanged bronze.t
