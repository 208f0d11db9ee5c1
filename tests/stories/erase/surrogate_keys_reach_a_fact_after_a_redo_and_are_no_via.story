# Surrogate keys reach a fact after a redo, if the dimension still has them all.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
    o: { source: { system: erp }, strategy: append }
    t: { logic: t.sql, strategy: append }
---

write t.sql
SELECT oid, sk, mail FROM new_rows(o) JOIN c ON c.id = buyer AND _is_current
---

write c_2025-03-01.csv
id,mail,city
1,ann,Rome
3,zz-mail,Rome
---

write o_2025-03-01.csv
oid,buyer
11,1
13,3
---

write c_2025-03-02.csv
id,mail,city
1,ann,Oslo
3,zz-mail,Oslo
---

write o_2025-03-02.csv
oid,buyer
21,1
23,3
---

apply
---

apply --redo-from 2025-03-02
---

pipetree erase c --key id=3 --with-dependents
---

query SELECT oid, mail FROM t
---
oid | mail
11  | ann
13  | NULL
21  | ann
23  | NULL

gone zz-mail

# The redo drops the versions of the second day, and the fact has not followed yet. Its `sk` 3 is Ann's.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
    o: { source: { system: erp }, strategy: append }
    t: { logic: t.sql, strategy: append }
---

write t.sql
SELECT oid, sk, mail FROM new_rows(o) JOIN c ON c.id = buyer AND _is_current
---

write c_2025-03-01.csv
id,mail,city
1,ann,Rome
3,zz-mail,Rome
---

write o_2025-03-01.csv
oid,buyer
11,1
13,3
---

write c_2025-03-02.csv
id,mail,city
1,ann,Oslo
3,zz-mail,Oslo
---

write o_2025-03-02.csv
oid,buyer
21,1
23,3
---

apply
---

write c_2025-03-02.csv
id,mail,city
1,ann,Rome
3,zz-mail,Rome
---

apply --select c --redo-from 2025-03-02
---

pipetree erase c --key id=3 --with-dependents
---
error: bronze.c: nothing is erased, as dependents hold these values too, and not all can be reached
  bronze.t: it has them in mail, and a redo or a restore has taken some of its surrogate keys out of bronze.c; if it follows dates, run `pipetree apply` first
  help: --via TABLE.COLUMN names the column in which a table has the key; --except TABLE leaves a table as it is, so that it can be erased by a key of its own
exit code 1

pipetree erase c --key id=3 --with-dependents --via t.sk
---
error: bronze.c: bronze.t: --via names sk, which has surrogate keys, and not the key that is given
  help: name this table with --except, and erase it by a key of its own
exit code 1

apply
---

pipetree erase c --key id=3 --with-dependents
---

query SELECT oid, mail FROM t
---
oid | mail
11  | ann
13  | NULL
21  | ann
23  | NULL

gone zz-mail
