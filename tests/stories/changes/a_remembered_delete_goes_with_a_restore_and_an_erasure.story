table business_key: [id], strategy: scd1, merge: { sequence_by: [seq], delete_when: "op = 'D'", delete_mode: hard }

load
id,seq,op
keep,1,I
bo@example.org,1,I
---
run 1, bronze.t: rows_read 2, rows_written 2, inserted 2

load
id,seq,op
bo@example.org,3,D
never.seen@example.org,3,D
---
run 2, bronze.t: rows_read 2, deleted 1, unchanged 1

load
id,seq,op
bo@example.org,2,U
never.seen@example.org,2,I
---
run 3, bronze.t: rows_read 2, late 2

pipetree restore --to-run <run 1>
---
bronze.t: succeeded, restore
  back to after run <run 1>: 2 run(s) undone, 2 row(s) in place of 1
  to undo this: pipetree restore --select bronze.t --to-run <run 3>
Run <run 4>: 1 succeeded.

load
id,seq,op
never.seen@example.org,2,I
---
run 5, bronze.t: rows_read 1, rows_written 1, inserted 1

query SELECT id FROM t
---
id
bo@example.org
keep
never.seen@example.org

# A key that only a delete has named can be erased, and the others stay remembered through that and a vacuum.
load
id,seq,op
only.deleted@example.org,5,D
bo@example.org,5,D
---
run 6, bronze.t: rows_read 2, deleted 1, unchanged 1

pipetree erase t --key id=only.deleted@example.org
---
bronze.t: succeeded, erase: 0 row(s) removed, 0 row(s) changed
  kept out of later loads: every row of 1 key(s), by id
  no data file of it has these keys, so none is removed
  not erased: its sources, in.csv
Run <run 7>: 1 succeeded.

pipetree erase t --key id=never.seen@example.org
---
bronze.t: succeeded, erase: 1 row(s) removed, 0 row(s) changed
  erased: every row of 1 key(s), by id
  no run before <run 6> can be restored any more, and no run so far can be replayed
  not erased: its sources, in.csv
Run <run 8>: 1 succeeded.

pipetree vacuum --retain 0s
---

load
id,seq,op
bo@example.org,4,U
---
run 9, bronze.t: rows_read 1, late 1

query SELECT id FROM t
---
id
keep

pipetree verify
---
