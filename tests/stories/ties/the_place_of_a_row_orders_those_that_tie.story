# The files count in the order of their names. The place is not stored, so it opens no version.
system type: csv, path: "in/*.csv"
table business_key: [id], strategy: scd2, merge: { valid_from: at }

write in/2.csv
id,v,at
1,packed,2025-03-01
1,billed,2025-03-01
---

write in/1.csv
id,v,at
1,sent,2025-03-01
2,b,2025-03-01
2,a,2025-03-01
---

apply
---
run 1, bronze.t: failed, rows_read 5
error: bronze.t: DataError: in/1.csv, in/2.csv has rows that tie for their key and differ, and on_duplicates is fail
  tied: (id, _valid_from) = (1, 2025-03-01T00:00:00Z), (2, 2025-03-01T00:00:00Z)
  help: correct the extract, order the rows with merge.sequence_by, which takes _position for the order of a file's lines, or keep the greatest row with `on_duplicates: resolve` under `merge`
Nothing was written.
exit code 1

table business_key: [id], strategy: scd2, merge: { valid_from: at, sequence_by: [_position] }

apply
---
run 2, bronze.t: rows_read 5, rows_written 2, duplicates_dropped 3, inserted 2
  note: 3 duplicate row(s) dropped

# A later run's rows come later, whatever their file is called.
write in/0.csv
id,v,at
2,0,2025-03-01
---

apply
---

query SELECT * EXCLUDE (_inserted_at, _updated_at, _execution_id, _source_system, _is_deleted, _valid_from, _valid_to) FROM t WHERE _is_current
---
id | v | at | _is_current
1 | billed | 2025-03-01 | true
2 | 0 | 2025-03-01 | true

# A column before it decides first, and a delete row is no longer the one that wins a tie.
restart
table business_key: [id], strategy: scd1, merge: { sequence_by: [seq, _position], delete_when: "v = 'D'" }

load
id,v,seq
1,b,2
1,a,1
2,D,1
2,a,1
---

load
id,v,seq
2,a,1
1,b,2
---
run 2, bronze.t: rows_read 2, unchanged 2

query SELECT id, v, _is_deleted FROM t
---
id | v | _is_deleted
1 | b | false
2 | a | false

load
id,v,seq,_position
1,c,3,7
---
run 3, bronze.t: failed
error: bronze.t: SchemaError: in.csv has a column _position, which in sequence_by means a row's place
  help: give it another name, as with `rename: { _position: source_position }`
Nothing was written.
exit code 1

table business_key: [id], strategy: scd1, merge: { sequence_by: [_position, seq] }

pipetree validate
---
error: pipeline.yaml has 1 error(s)
  line 5: bronze.tables.t.merge.sequence_by: no two rows have the same `_position`, so no column after it would count
    help: put it last
exit code 1
