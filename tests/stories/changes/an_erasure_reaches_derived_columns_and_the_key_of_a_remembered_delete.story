table business_key: [id], strategy: scd2, source: { system: erp, derive: { loud: upper(name) } }

load
id,name
1,Annabel
2,Bo
3,Cy
---
run 1, bronze.t: rows_read 3, rows_written 3, inserted 3

pipetree erase t --key id=1 --columns name
---
bronze.t: succeeded, erase: 0 row(s) removed, 1 row(s) changed
  erased: name, loud of 1 key(s), by id
  its old files go, so no run so far can be replayed
  not erased: its sources, in.csv
Run <run 2>: 1 succeeded.

gone ANNABEL

restart
table business_key: [mail], strategy: scd1, merge: { sequence_by: [seq], delete_when: gone, delete_mode: hard }

load
mail,n,seq,gone
annabel@example.org,1,1,false
bo,2,1,false
---
run 1, bronze.t: rows_read 2, rows_written 2, inserted 2

load
mail,n,seq,gone
annabel@example.org,1,2,true
---
run 2, bronze.t: rows_read 1, deleted 1

pipetree erase t --key n=1
---
bronze.t: succeeded, erase: 0 row(s) removed, 0 row(s) changed
  erased: every row of 1 key(s), by n
  no run before <run 2> can be restored any more, and no run so far can be replayed
  not erased: its sources, in.csv
Run <run 3>: 1 succeeded.

gone annabel
