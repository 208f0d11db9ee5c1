# Each key that goes leads to the one that is kept, also after a second squash, and an erasure reaches the facts that have it.
write pipeline.yaml
systems: { erp: { type: csv, path: 'in/{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, surrogate_key: sk }
    f: { logic: { sql: 'SELECT sk, a, current_date AS day FROM t WHERE _is_current' }, strategy: append }
---

write in/2025-03-01.csv
id,a,b
1,x,x
2,x,x
3,x,x
---

write in/2025-03-02.csv
id,a,b
1,y,x
---

write in/2025-03-03.csv
id,a,b
1,y,y
---

apply
---

write pipeline.yaml
systems: { erp: { type: csv, path: 'in/{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, surrogate_key: sk, merge: { ignore_columns: [b] } }
    f: { logic: { sql: 'SELECT sk, a, current_date AS day FROM t WHERE _is_current' }, strategy: append }
---

pipetree alter t --squash
---
bronze.t: succeeded, alter
  squashed: 2 version(s) are joined into 1
  1 value(s) of sk are gone, and _meta.squashed has the one that stands for each; bronze.f may still have them
  to undo this: pipetree restore --select bronze.t --to-run <run 1+>
Run <run 1+>: 1 succeeded.

write pipeline.yaml
systems: { erp: { type: csv, path: 'in/{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, surrogate_key: sk, merge: { ignore_columns: [a, b] } }
    f: { logic: { sql: 'SELECT sk, a, current_date AS day FROM t WHERE _is_current' }, strategy: append }
---

pipetree alter t --squash
---

query SELECT squashed_key, kept_key FROM _meta.squashed
---
squashed_key | kept_key
4            | 1
5            | 1

pipetree erase t --key id=1 --with-dependents
---

query SELECT DISTINCT sk, a FROM f
---
sk | a
1  | NULL
2  | x
3  | x
4  | NULL
5  | NULL

pipetree verify
---
