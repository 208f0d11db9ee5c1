# `--via` is refused for a column with the keys of two tables. Supplier 2 is not customer 2.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: lists }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    s: { source: { system: lists }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    t: { logic: t.sql, business_key: [kind, id], strategy: scd2, merge: { snapshot: true } }
---

write t.sql
SELECT 'customer' AS kind, id, name FROM c WHERE _is_current UNION ALL SELECT 'supplier', id, name FROM s WHERE _is_current
---

write c.csv
id,name
1,Ann
2,zz-name
---

write s.csv
id,name
2,Acme
---

apply
---

pipetree erase c --key id=2 --with-dependents --via t.id
---
error: bronze.c: bronze.t: --via names id, which has the key in one branch of a UNION, and other values in another
  help: name this table with --except, and erase it by a key of its own
exit code 1

pipetree erase c --key id=2 --except t
---

pipetree erase t --key kind=customer --key id=2
---

apply
---

query SELECT kind, id, name FROM t
---
kind     | id | name
customer | 1  | Ann
supplier | 2  | Acme

gone zz-name
