# A key that reaches only some versions of a row is refused. Here the dependent has the earlier address.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: erp }, business_key: [id], strategy: scd1, merge: { snapshot: true } }
    t: { logic: t.sql, business_key: [id], strategy: scd2, merge: { snapshot: true } }
---

write t.sql
SELECT id, name, mail FROM c WHERE NOT _is_deleted
---

write c_2025-03-01.csv
id,name,mail
1,Ann,a
2,zz-name,old
---

write c_2025-03-02.csv
id,name,mail
1,Ann,a
2,zz-name,new
---

apply
---

pipetree erase c --key mail=new --with-dependents
---
error: bronze.c: nothing is erased, as bronze.c has values of id = 2 with another mail
  help: to erase those too, give that business key; --force erases only the rows that match, so name each earlier value with it
exit code 1

pipetree erase c --key id=2 --with-dependents
---

query SELECT id, name FROM t
---
id | name
1  | Ann

gone zz-name

# Here the table itself has.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
---

write c_2025-03-01.csv
id,name,mail
1,Ann,a
2,zz-name,old
---

write c_2025-03-02.csv
id,name,mail
1,Ann,a
2,zz-name,new
---

apply
---

pipetree erase c --key mail=new --columns name
---
error: bronze.c: nothing is erased, as bronze.c has values of id = 2 with another mail
  help: to erase those too, give that business key; --force erases only the rows that match, so name each earlier value with it
exit code 1

pipetree erase c --key mail=new --columns name --force
---

query SELECT name, mail FROM c WHERE id = 2
---
name    | mail
NULL    | new
zz-name | old

# After `vacuum` only a fact still has the earlier address.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: erp }, business_key: [id], strategy: scd1 }
    o: { source: { system: erp }, strategy: append }
    t: { logic: t.sql, strategy: append }
---

write t.sql
SELECT oid, buyer, name, mail FROM new_rows(o) JOIN all_versions(c) ON id = buyer
---

write c_2025-03-01.csv
id,name,mail
1,Ann,a
2,zz-name,old
---

write c_2025-03-02.csv
id,name,mail
1,Ann,a
2,zz-name,new
---

write o_2025-03-01.csv
oid,buyer
7,2
8,1
---

apply
---

pipetree vacuum --retain 0s
---

pipetree erase c --key mail=new --columns name --with-dependents
---
error: bronze.c: nothing is erased, as bronze.t has values of id = 2 with another mail
  help: to erase those too, give that business key; --force erases only the rows that match, so name each earlier value with it
exit code 1

pipetree erase c --key id=2 --columns name --with-dependents
---

query SELECT oid, name FROM t
---
oid | name
7   | NULL
8   | Ann

gone zz-name
