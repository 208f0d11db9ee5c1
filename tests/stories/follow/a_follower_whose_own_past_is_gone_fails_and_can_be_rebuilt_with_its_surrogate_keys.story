# A follower whose own past is gone fails and can be rebuilt with its surrogate keys.
write dim.sql
SELECT id, v FROM t WHERE _is_current
---

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    dim: { logic: dim.sql, business_key: [id], strategy: scd1, surrogate_key: sk }
---

write in/t_2025-03-01.csv
id,v
2,a
---

write in/t_2025-03-02.csv
id,v
1,b
2,b
---

write in/t_2025-03-03.csv
id,v
1,c
2,c
---

apply
---

pipetree vacuum --retain 0s
---

write in/t_2025-03-02.csv
id,v
0,n
1,b
2,b
---

apply --select t --redo-from 2025-03-02
---

apply
---
run 3, bronze.t: succeeded
  note: no new extract; the last is of 2025-03-03
run 3, bronze.dim: failed
error: bronze.dim: TableError: vacuum has removed the table's state from before 2025-03-02; it has no later state to go back to either, up to its last date, 2025-03-03
  it has to be redone, as the past of bronze.t has changed
  help: `--select bronze.dim --redo-from 2025-03-01` rebuilds the table from its first date; a later --redo-from keeps what it has before that
This table is as it was.
exit code 1

untouched bronze.dim

apply --select dim --redo-from 2025-03-01
---

query SELECT sk, id, v FROM dim
---
sk | id | v
1  | 2  | c
2  | 1  | c
3  | 0  | n
