# Erased columns keep validity and surrogate keys, and other columns still change.
table business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk,
      checks: { known: { expect: mail <> 'zz-bad' } }, source: { system: erp, where: mail IS NOT NULL }

load
id,mail,city
1,a,Bonn
42,zz-old,Oslo
---

load
id,mail,city
1,b,Bonn
42,zz-new,Rome
---

query SELECT * EXCLUDE (mail) FROM t
---
sk | id | city | _inserted_at | _updated_at | _is_deleted | _execution_id | _source_system | _valid_from | _valid_to | _is_current
1  | 1  | Bonn | run 1        | run 2       | false       | run 2         | erp            | run 1       | run 2     | false
2  | 42 | Oslo | run 1        | run 2       | false       | run 2         | erp            | run 1       | run 2     | false
3  | 1  | Bonn | run 2        | run 2       | false       | run 2         | erp            | run 2       | NULL      | true
4  | 42 | Rome | run 2        | run 2       | false       | run 2         | erp            | run 2       | NULL      | true

pipetree erase t --key id=42 --columns mail
---
bronze.t: succeeded, erase: 0 row(s) removed, 2 row(s) changed
  erased: mail of 1 key(s), by id
  its old files go, so no run so far can be replayed
  not erased: its sources, in.csv
Run <run 3>: 1 succeeded.

query SELECT * EXCLUDE (mail) FROM t
---
sk | id | city | _inserted_at | _updated_at | _is_deleted | _execution_id | _source_system | _valid_from | _valid_to | _is_current
1  | 1  | Bonn | run 1        | run 2       | false       | run 2         | erp            | run 1       | run 2     | false
2  | 42 | Oslo | run 1        | run 2       | false       | run 2         | erp            | run 1       | run 2     | false
3  | 1  | Bonn | run 2        | run 2       | false       | run 2         | erp            | run 2       | NULL      | true
4  | 42 | Rome | run 2        | run 2       | false       | run 2         | erp            | run 2       | NULL      | true

# `where` sees the delivered value, and the check does not.
load
id,mail,city
1,b,Bonn
42,zz-bad,Rome
---
run 4, bronze.t: rows_read 2, unchanged 2
  note: 1 row(s) have an erased key, and what was erased of it is left out

load
id,mail,city
1,b,Bonn
42,zz-other,Riga
---
run 5, bronze.t: rows_read 2, rows_written 2, updated 1, unchanged 1
  note: 1 row(s) have an erased key, and what was erased of it is left out

query SELECT sk, mail, city FROM t WHERE id = 42
---
sk | mail | city
2  | NULL | Oslo
4  | NULL | Rome
5  | NULL | Riga

gone zz-o
