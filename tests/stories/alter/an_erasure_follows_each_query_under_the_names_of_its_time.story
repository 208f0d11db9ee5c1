# The follower has taken `em` when that was the mail. Today the city has that name. It has also dropped a column that its old files have.
write pipeline.yaml
systems: { erp: { type: csv, path: in.csv } }
bronze:
  tables:
    c: { source: { system: erp }, business_key: [id], strategy: scd2 }
    d: { logic: { sql: 'SELECT id, em AS v, phone FROM c WHERE _is_current' }, business_key: [id], strategy: scd2 }
---

write in.csv
id,em,city,phone
1,zz-mail,Oslo,yy-phone
2,b,Rome,2
3,c,Riga,3
---

apply
---

write pipeline.yaml
systems: { erp: { type: csv, path: in.csv } }
bronze:
  tables:
    c: { source: { system: erp }, business_key: [id], strategy: scd2 }
    d: { logic: { sql: "SELECT id, 'none' AS v FROM c WHERE _is_current" }, business_key: [id], strategy: scd2 }
---

pipetree alter d --drop-column phone
---

pipetree erase c --key id=1 --columns phone --with-dependents
---

gone yy-

pipetree alter c --rename-column em=mail
---

pipetree alter c --rename-column city=em
---

pipetree erase c --key id=2 --columns em --with-dependents
---

pipetree erase c --key id=1 --columns mail --with-dependents
---

gone zz-

query SELECT id, v FROM d
---
id | v
1  | NULL
2  | b
3  | c

# No other column can take the name of one that has erased values, or of one that a restore would bring back.
pipetree alter c --drop-column phone
---

pipetree alter c --rename-column mail=phone
---
error: bronze.c: its old files have a dropped column `phone`, which a restore could no longer bring back
  help: choose another name; or give that column up for good first, with --purge
exit code 1

pipetree alter c --drop-column phone --purge
---

pipetree alter c --rename-column mail=phone
---
error: bronze.c: its list of erased keys has a column `phone`, and would take this one for it
  help: choose another name
exit code 1
