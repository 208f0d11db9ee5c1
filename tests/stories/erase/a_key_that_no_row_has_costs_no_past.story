# A key that no row has is refused, and costs the table none of its past.
table business_key: [id], strategy: scd1

load
id,v
Ab,1
007,1
---

load
id,v
Ab,2
---

pipetree erase t --key 'id=ab '
---
error: bronze.t: nothing is erased, as no row has the key id = ab 
  the table has id = Ab, which differs only in letter case, spaces or zeros
  help: check the key; --force puts it on the list all the same, which keeps it out of later loads
exit code 1

pipetree erase t --key id=7
---
error: bronze.t: nothing is erased, as no row has the key id = 7
  the table has id = 007, which differs only in letter case, spaces or zeros
  help: check the key; --force puts it on the list all the same, which keeps it out of later loads
exit code 1

untouched bronze.t

pipetree erase t --key id=7 --force
---
bronze.t: succeeded, erase: 0 row(s) removed, 0 row(s) changed
  kept out of later loads: every row of 1 key(s), by id
  no data file of it has these keys, so none is removed
  1 key(s) are in no stored row, and go on the list all the same
  not erased: its sources, in.csv
Run <run 5>: 1 succeeded.

query --after-run <run 1> SELECT id, v FROM t
---
id  | v
007 | 1
Ab  | 1

load
id,v
7,9
007,3
---

query SELECT id, v FROM t
---
id  | v
007 | 3
Ab  | 2
