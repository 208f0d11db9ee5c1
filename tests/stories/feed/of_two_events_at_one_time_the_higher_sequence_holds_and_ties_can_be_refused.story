# Of two events at one time the higher sequence holds and ties can be refused.
table business_key: [id], strategy: scd2,
      merge: { valid_from: at, delete_when: "op = 'D'", delete_time: event, sequence_by: [v], on_duplicates: fail }

load
id,v,op,at
1,5,U,2025-03-01
1,4,U,2025-03-01
1,4,U,2025-03-02
---
run 1, bronze.t: rows_read 3, rows_written 2, duplicates_dropped 1, inserted 1, updated 1
  note: 1 duplicate row(s) dropped

load
id,v,op,at
1,3,U,2025-03-01
---
run 2, bronze.t: rows_read 1, unchanged 1

unchanged bronze.t

load
id,v,op,at
1,7,U,2025-03-03
1,7,I,2025-03-03
---
run 3, bronze.t: failed, rows_read 2
error: bronze.t: DataError: in.csv has rows that tie for their key and differ, and on_duplicates is fail
  tied: (id, _valid_from) = (1, 2025-03-03T00:00:00Z)
  help: correct the extract, order the rows with merge.sequence_by, which takes _position for the order of a file's lines, or keep the greatest row with `on_duplicates: resolve` under `merge`
Nothing was written.
exit code 1

unchanged bronze.t

load
id,v,op,at
1,6,D,2025-03-02
---
run 4, bronze.t: rows_read 1, rows_written 3, late 1

query SELECT v, _is_deleted, _valid_from, _valid_to FROM t
---
v | _is_deleted | _valid_from          | _valid_to
4 | false       | 2025-03-02T00:00:00Z | 2025-03-02T00:00:00Z
5 | true        | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
6 | true        | 2025-03-02T00:00:00Z | 2025-03-02T00:00:00Z
