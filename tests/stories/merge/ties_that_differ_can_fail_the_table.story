# Ties that differ can fail the table.
table business_key: [id], strategy: scd1, merge: { sequence_by: [seq], on_duplicates: fail }

load
id,v,seq
1,a,2
1,a,2
1,b,1
1,c,1
---
run 1, bronze.t: rows_read 4, rows_written 1, duplicates_dropped 3, inserted 1
  note: 3 duplicate row(s) dropped

load
id,v,seq
77,a,2
77,,2
---
run 2, bronze.t: failed, rows_read 2
error: bronze.t: DataError: in.csv has rows that tie for their key and differ, and on_duplicates is fail
  tied: id = 77
  help: correct the extract, order the rows with merge.sequence_by, which takes _position for the order of a file's lines, or keep the greatest row with `on_duplicates: resolve` under `merge`
Nothing was written.
exit code 1

unchanged bronze.t
