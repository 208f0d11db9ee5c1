# The extract still has all values. Orders are erased by another column than their key.
write pipeline.yaml
systems: { erp: { type: csv, path: in.csv } }
bronze: { tables: { t: { source: { system: erp, exclude_columns: [card] }, business_key: [id], strategy: scd2 } } }
---

load
id,person,mail,card
1,7,zz-first,zz-card
1,7,zz-second,zz-card
2,8,zz-other,zz-card
3,9,kept,zz-card
4,10,kept,zz-card
5,11,kept,zz-card
---
run 1, bronze.t: rows_read 6, rows_written 5, duplicates_dropped 1, inserted 5
  note: 1 duplicate row(s) dropped
  note: conflict: rows tie and differ for id = 1; the greatest counts, and the others are quarantined; to see them: pipetree quarantine bronze.t --run <run 1>
  warning: conflict

pipetree erase t --key person=7
---
bronze.t: succeeded, erase: 1 row(s) removed, 0 row(s) changed
  erased: every row of 1 key(s), by person
  its old files go, so no run so far can be replayed
  not erased: its sources, in.csv
  1 quarantined row(s) removed
Run <run 2>: 1 succeeded.

pipetree erase t --key id=2 --columns mail
---
bronze.t: succeeded, erase: 0 row(s) removed, 1 row(s) changed
  erased: mail of 1 key(s), by id
  its old files go, so no run so far can be replayed
  not erased: its sources, in.csv
Run <run 3>: 1 succeeded.

pipetree explain t --key id=1
---
bronze.t, id = 1, on <run 1>: erased (run <run 1>)
  allowed  its rows have been erased, and those of any extract are left out

pipetree explain t --key id=2
---
bronze.t, id = 2, on <run 1>: inserted (run <run 1>)
  source  the run read in.csv
  table   inserted: person = 8
  lacks   the steps of that run, as some of the key's values have been erased since

pipetree erase t --key person=7 --forget
---
bronze.t: succeeded, forget
  no longer on the list of erased keys: 1 key(s)
Run <run 4>: 1 succeeded.

pipetree explain t --key id=1
---
bronze.t, id = 1, on <run 1>: absent (run <run 1>)
  source  the run read in.csv
  lacks   the steps of that run, as an erased key has been taken off the list since, whose values its extract may have
  table   has no record of the key; the nearest are id = 2, id = 3 and id = 4
