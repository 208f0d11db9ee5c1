# The key and another column get new names. Erased keys stay out, and a follower, a redo and a restore work across the change.
write pipeline.yaml
systems: { erp: { type: csv, path: 'in/{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd1, checks: { set: { not_null: [id] } } }
    d: { logic: { sql: 'SELECT id, city FROM t' }, business_key: [id], strategy: scd2 }
---

write in/2025-03-01.csv
id,city
1,Oslo
2,Rome
9,zz-secret
---

apply
---

pipetree erase t --key id=9 --with-dependents
---

write in/2025-03-02.csv
id,city
1,Riga
---

write in/2025-03-03.csv
id,city
1,Bern
9,zz-again
---

apply
---

pipetree alter t --rename-column id=no
---
error: bronze.t: the config still counts on the column `id`
  bronze.t: business_key names `id`
  bronze.t: the check set names `id`
  bronze.d: the query of bronze.d names `id`
  help: write `no` in those places or take it out, and run this again before the next `apply`
exit code 1

write pipeline.yaml
systems: { erp: { type: csv, path: 'in/{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [no], strategy: scd1, rename: { id: no, city: town } }
    d: { logic: { sql: 'SELECT no AS id, city FROM t' }, business_key: [id], strategy: scd2 }
---

pipetree alter t --rename-column id=no
---

write pipeline.yaml
systems: { erp: { type: csv, path: 'in/{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [no], strategy: scd1, rename: { id: no, city: town } }
    d: { logic: { sql: 'SELECT no AS id, town AS city FROM t' }, business_key: [id], strategy: scd2 }
---

pipetree alter t --rename-column city=no
---
error: bronze.t: it has a column `no` already
  help: choose another name, or rename or drop that column first
exit code 1

pipetree alter t --rename-column city=town
---

query --as-of 2025-03-02 SELECT no, town FROM t
---
no | town
1  | Riga
2  | Rome

pipetree history t --key no=1 --format csv
---
_execution_id,time,change,no,column,old,new,source_files
<run 1>,2025-03-01,earliest,1,town,,Oslo,in/2025-03-01.csv
<run 3>,2025-03-02,updated,1,town,Oslo,Riga,in/2025-03-02.csv
<run 3+>,2025-03-03,updated,1,town,Riga,Bern,in/2025-03-03.csv

write in/2025-03-03.csv
id,city
1,Graz
9,zz-again
---

apply --redo-from 2025-03-03
---

apply --select d --redo-from 2025-03-02
---

query SELECT id, city, _valid_from FROM d
---
id | city | _valid_from
1  | Graz | 2025-03-03T00:00:00Z
1  | Oslo | 2025-03-01T00:00:00Z
1  | Riga | 2025-03-02T00:00:00Z
2  | Rome | 2025-03-01T00:00:00Z

gone zz-

pipetree restore --select t --to-run 2025-03-02
---

query SELECT no, town FROM t
---
no | town
1  | Riga
2  | Rome

pipetree erase t --key no=2 --with-dependents --force
---

gone Rome

pipetree erase t --key no=9 --forget --with-dependents
---

apply
---

query SELECT id, city FROM d WHERE _is_current
---
id | city
1  | Graz
9  | zz-again

pipetree verify
---
