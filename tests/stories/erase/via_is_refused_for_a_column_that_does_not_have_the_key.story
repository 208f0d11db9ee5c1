# `--via` is refused for a column that does not have the key. First it is a copy of another.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: lists }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    t: { logic: t.sql, business_key: [id], strategy: scd2, merge: { snapshot: true } }
---

write t.sql
SELECT id, name FROM c WHERE _is_current
---

write c.csv
id,name,card
1,Ann,2
2,zz-name,1
---

apply
---

pipetree erase c --key card=1 --with-dependents --via t.id
---
error: bronze.c: bronze.t: --via names id, which is a copy of id
  help: give the key by id if that is no surrogate key; or name this table with --except, and erase it by a key of its own
exit code 1

pipetree erase c --key id=2 --with-dependents
---

query SELECT name FROM t
---
name
Ann

gone zz-name

# Here it is computed from the key.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: lists }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    t: { logic: t.sql, business_key: [id], strategy: scd2, merge: { snapshot: true } }
---

write t.sql
SELECT concat('CRM-', id) AS id, name FROM c WHERE _is_current
---

write c.csv
id,name
1,Ann
2,zz-name
---

apply
---

pipetree erase c --key id=2 --with-dependents --via t.id
---
error: bronze.c: nothing is erased, as dependents hold these values too, and not all can be reached
  bronze.t: id does not have the key as it is given
  help: --via TABLE.COLUMN names the column in which a table has the key; --except TABLE leaves a table as it is, so that it can be erased by a key of its own
exit code 1

pipetree erase c --key id=2 --except t
---

pipetree erase t --key id=CRM-2
---

query SELECT name FROM t
---
name
Ann

gone zz-name
