# No earlier address stays where stamps or keys cannot tell. Here a dependent without the business key has copied it.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: lists }, business_key: [id], strategy: scd1, merge: { snapshot: true } }
    d: { logic: d.sql, business_key: [mail], strategy: scd2 }
---

write d.sql
SELECT mail, name FROM c WHERE NOT _is_deleted
---

write c.csv
id,name,mail
1,zz-name,old
2,Bo,b
---

apply
---

write c.csv
id,name,mail
1,zz-name,new
2,Bo,b
---

apply
---

pipetree vacuum --retain 0s
---

pipetree erase c --key mail=new --with-dependents
---
error: bronze.c: nothing is erased, as id = 1 may have had another mail in states that are no longer stored, and that a dependent may keep or a redo bring back
  help: to erase those too, give that business key; --force erases only the rows that match, so name each earlier value with it
exit code 1

write keys.csv
mail
old
new
---

pipetree erase c --keys keys.csv --with-dependents --force
---

query SELECT mail FROM d
---
mail
b

gone zz-name

# An ignored column of an scd1 table changes without a stamp.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: erp }, business_key: [id], strategy: scd1, merge: { ignore_columns: [mail] } }
---

write c_2025-03-01.csv
id,name,mail
1,Ann,old
2,Bo,b
---

write c_2025-03-02.csv
id,name,mail
1,Ann,new
2,Bo,b
---

apply
---

pipetree vacuum --retain 0s
---

pipetree erase c --key mail=new
---
error: bronze.c: nothing is erased, as id = 1 may have had another mail in states that are no longer stored, and that a dependent may keep or a redo bring back
  help: to erase those too, give that business key; --force erases only the rows that match, so name each earlier value with it
exit code 1

# A row that was removed and has returned looks new.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: erp }, business_key: [id], strategy: scd1, merge: { snapshot: true, delete_mode: hard } }
---

write c_2025-03-01.csv
id,name,mail
1,Ann,old
2,Bo,b
---

write c_2025-03-02.csv
id,name,mail
2,Bo,b
---

write c_2025-03-03.csv
id,name,mail
1,Ann,new
2,Bo,b
---

apply
---

pipetree vacuum --retain 0s
---

pipetree erase c --key mail=new
---
error: bronze.c: nothing is erased, as id = 1 may have had another mail in states that are no longer stored, and that a dependent may keep or a redo bring back
  help: to erase those too, give that business key; --force erases only the rows that match, so name each earlier value with it
exit code 1

# Only the dependent has a business key.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: erp }, strategy: replace }
    d: { logic: d.sql, business_key: [id], strategy: scd2 }
---

write d.sql
SELECT id, name, mail FROM c
---

write c_2025-03-01.csv
id,name,mail
1,zz-name,old
2,Bo,b
---

write c_2025-03-02.csv
id,name,mail
1,zz-name,new
2,Bo,b
---

apply
---

pipetree erase c --key mail=new --columns name --with-dependents
---
error: bronze.c: nothing is erased, as bronze.d has values of id = 1 with another mail
  help: to erase those too, give that business key; --force erases only the rows that match, so name each earlier value with it
exit code 1

pipetree erase c --key id=1 --columns name --with-dependents
---

gone zz-name
