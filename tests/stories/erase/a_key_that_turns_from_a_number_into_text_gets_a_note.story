# An erased key that turns from a number into text gets a note.
table business_key: [id], strategy: scd1

load
id,mail
1,a
2,zz
3,zz
---
run 1, bronze.t: rows_read 3, rows_written 3, inserted 3

pipetree erase t --key id=2
---
bronze.t: succeeded, erase: 1 row(s) removed, 0 row(s) changed
  erased: every row of 1 key(s), by id
  no run before <run 1> can be restored any more, and no run so far can be replayed
  not erased: its sources, in.csv
Run <run 2>: 1 succeeded.

pipetree erase t --key id=3
---
bronze.t: succeeded, erase: 1 row(s) removed, 0 row(s) changed
  erased: every row of 1 key(s), by id
  no run before <run 1> can be restored any more, and no run so far can be replayed
  not erased: its sources, in.csv
Run <run 3>: 1 succeeded.

load --init
id,mail
A1,a
2,zz
003,zz
---
run 4, bronze.t: init, rows_read 2, rows_written 2, inserted 2
  note: keys were erased when id was a bigint, and now it is text; one that is spelled differently now, as with leading zeros, has been loaded and must be erased again
  note: 1 row(s) have an erased key, and what was erased of it is left out
  note: init: 1 row(s) were replaced; to get them back: pipetree restore --select bronze.t --to-run <run 3>
  warning: erasure

query SELECT id FROM t
---
id
A1
003

pipetree erase t --key id=003
---
bronze.t: succeeded, erase: 1 row(s) removed, 0 row(s) changed
  erased: every row of 1 key(s), by id
  no run before <run 4> can be restored any more, and no run so far can be replayed
  not erased: its sources, in.csv
Run <run 5>: 1 succeeded.

# The note does not come again.
apply
---
run 6, bronze.t: rows_read 1, unchanged 1
  note: 2 row(s) have an erased key, and what was erased of it is left out

gone zz
