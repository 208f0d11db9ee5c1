# A key that may have changed before a `vacuum` is refused, since a redo would bring back the row with the earlier address.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: erp }, business_key: [id], strategy: scd1 }
---

write c_2025-03-01.csv
id,name,mail
1,Ann,a
2,zz-name,old
3,Cy,c
---

write c_2025-03-02.csv
id,name,mail
1,Ann,a
2,zz-name,new
3,Cy,c
---

apply
---

pipetree vacuum --retain 0s
---

pipetree erase c --key mail=new
---
error: bronze.c: nothing is erased, as id = 2 may have had another mail in states that are no longer stored, and that a dependent may keep or a redo bring back
  help: to erase those too, give that business key; --force erases only the rows that match, so name each earlier value with it
exit code 1

pipetree erase c --key id=2
---

# This row has never changed, so its address reaches all its states.
pipetree erase c --key mail=c
---

apply --redo-from 2025-03-01
---

query SELECT id, mail FROM c
---
id | mail
1  | a

gone zz-name

# An ignored column changes without a stamp, also where versions are kept.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { ignore_columns: [mail] } }
---

write c_2025-03-01.csv
id,name,mail
1,Ann,a
2,zz-name,old
3,Cy,c
---

write c_2025-03-02.csv
id,name,mail
1,Ann,a
2,zz-name,new
3,Cy,c
---

apply
---

pipetree vacuum --retain 0s
---

pipetree erase c --key mail=new --columns name
---
error: bronze.c: nothing is erased, as id = 2 may have had another mail in states that are no longer stored, and that a dependent may keep or a redo bring back
  help: to erase those too, give that business key; --force erases only the rows that match, so name each earlier value with it
exit code 1

# Once the key is on the list, the same erasure can be run again.
pipetree erase c --key mail=new --columns name --force
---

pipetree erase c --key mail=new --columns name
---

query SELECT id, name FROM c
---
id | name
1  | Ann
2  | NULL
3  | Cy
