# A redo takes out a wrong value and a wrong deletion. --init takes out the rest.
write pipeline.yaml
systems: { erp: { type: csv, path: "t_{date}.csv" } }
bronze: { tables: { t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } } } }
---

write t_2025-03-01.csv
id,city
1,Oslo
2,Lima
3,Pune
4,Bern
---

write t_2025-03-02.csv
id,city
1,Wein
3,Pnue
4,Bern
---

apply
---
run 1, bronze.t as of 2025-03-01: rows_read 4, rows_written 4, inserted 4
run 1, bronze.t as of 2025-03-02: rows_read 3, rows_written 5, updated 2, deleted 1, snapshot_deleted 1, unchanged 1
  note: snapshot: 1 key(s) not in the source were deleted

write t_2025-03-02.csv
id,city
1,Wien
2,Lima
3,Pisa
4,Bern
---

apply --redo-from 2025-03-02 --reason typos
---
run 2, bronze.t: restore
  note: put back to before 2025-03-02, to merge again from there
run 2, bronze.t as of 2025-03-02: rows_read 4, rows_written 4, updated 2, unchanged 2

query SELECT id, city, _valid_from, _valid_to, _is_deleted, _retracted_by FROM retracted(t)
---
id | city | _valid_from          | _valid_to            | _is_deleted | _retracted_by
1  | Wein | 2025-03-02T00:00:00Z | NULL                 | false       | run 2
2  | Lima | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z | true        | run 2
3  | Pnue | 2025-03-02T00:00:00Z | NULL                 | false       | run 2

pipetree log
---
Run <run 2+>, <start>
  with --redo-from 2025-03-02
  reason: typos
  bronze.t as of 2025-03-02: succeeded, 4 read: 0 inserted, 2 updated, 0 deleted, 2 unchanged
    from t_2025-03-02.csv
Run <run 2>, <start>
  with --redo-from 2025-03-02
  reason: typos
  bronze.t: succeeded, restore
    put back to before 2025-03-02, to merge again from there
Run <run 1+>, <start>
  bronze.t as of 2025-03-02: succeeded, 3 read: 0 inserted, 2 updated, 1 deleted, 1 unchanged
    from t_2025-03-02.csv
    snapshot: 1 key(s) not in the source were deleted
    undone by a later restore, redo or --init
Run <run 1>, <start>
  bronze.t as of 2025-03-01: succeeded, 4 read: 4 inserted, 0 updated, 0 deleted, 0 unchanged
    from t_2025-03-01.csv

pipetree vacuum --retain 0s
---

pipetree history t --key id=1
---
2025-03-01  inserted in run <run 1>, from t_2025-03-01.csv
    city: Oslo
2025-03-02  updated in run <run 2+>, from t_2025-03-02.csv
    city: Oslo → Wien
2025-03-02  retracted in run <run 2>
    city: Wein

pipetree erase t --key id=1
---
bronze.t: succeeded, erase: 2 row(s) removed, 0 row(s) changed
  erased: every row of 1 key(s), by id
  its old files go, so no run so far can be replayed
  not erased: its sources, t_2025-03-01.csv, t_2025-03-02.csv
  1 retracted row(s) erased too
Run <run 3>: 1 succeeded.

pipetree erase t --key id=3 --columns city
---
bronze.t: succeeded, erase: 0 row(s) removed, 2 row(s) changed
  erased: city of 1 key(s), by id
  its old files go, so no run so far can be replayed
  not erased: its sources, t_2025-03-01.csv, t_2025-03-02.csv
  1 retracted row(s) erased too
Run <run 4>: 1 succeeded.

query SELECT id, city, _valid_from, _valid_to FROM retracted(t)
---
id | city | _valid_from          | _valid_to
2  | Lima | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z

remove t_2025-03-01.csv

write t_2025-03-02.csv
id,city,town
x,,Doha
y,,Doha
z,,Doha
---

apply --init
---
run 5, bronze.t as of 2025-03-02: init, rows_read 3, rows_written 3, inserted 3
  note: keys were erased when id was a bigint, and now it is text; one that is spelled differently now, as with leading zeros, has been loaded and must be erased again
  note: init: 4 row(s) were replaced; to get them back: pipetree restore --select bronze.t --to-run <run 4>
  note: init: the history of 2025-03-01 is dropped, for want of its files
  warning: erasure
  warning: history

pipetree vacuum --retain 0s
---

query SELECT id, city, town, _valid_from, _retracted_by FROM retracted(t)
---
id | city | town | _valid_from          | _retracted_by
2  | Lima | NULL | 2025-03-01T00:00:00Z | run 2
2  | Lima | NULL | 2025-03-01T00:00:00Z | run 5
3  | NULL | NULL | 2025-03-01T00:00:00Z | run 5
3  | NULL | NULL | 2025-03-02T00:00:00Z | run 2
3  | NULL | NULL | 2025-03-02T00:00:00Z | run 5
4  | Bern | NULL | 2025-03-01T00:00:00Z | run 5

# The key is in no file of the table any more.
pipetree erase t --key id=4
---
bronze.t: succeeded, erase: 0 row(s) removed, 0 row(s) changed
  kept out of later loads: every row of 1 key(s), by id
  no data file of it has these keys, so none is removed
  not erased: its sources, t_2025-03-01.csv, t_2025-03-02.csv
  1 retracted row(s) erased too
Run <run 6>: 1 succeeded.

query SELECT count(*) AS left FROM _meta.retracted WHERE "row" LIKE '%Bern%'
---
left
0

pipetree verify
---
bronze.t: ok, 3 row(s)
_meta.retracted: ok, 5 row(s)

gone Bern

gone Wein

gone Pnue
