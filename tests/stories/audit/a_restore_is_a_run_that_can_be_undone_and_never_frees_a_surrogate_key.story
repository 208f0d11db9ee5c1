# A restore is a run that can be undone and never frees a surrogate key.
table business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk

load
id,v
1,a
---

query SELECT * FROM t
---
sk | id | v | _inserted_at | _updated_at | _is_deleted | _execution_id | _source_system | _valid_from | _valid_to | _is_current
1  | 1  | a | run 1        | run 1       | false       | run 1         | erp            | run 1       | NULL      | true

load
id,v,extra
1,b,2026-01-01 10:00:00
---

query SELECT * FROM t
---
sk | id | v | extra               | _inserted_at | _updated_at | _is_deleted | _execution_id | _source_system | _valid_from | _valid_to | _is_current
1  | 1  | a | NULL                | run 1        | run 2       | false       | run 2         | erp            | run 1       | run 2     | false
2  | 1  | b | 2026-01-01T10:00:00 | run 2        | run 2       | false       | run 2         | erp            | run 2       | NULL      | true

pipetree restore --to-run <run 1> --dry-run
---
bronze.t: succeeded, restore
  back to after run <run 1>: 1 run(s) undone, 1 row(s) in place of 2
Dry run: 1 succeeded. Nothing was written.

unchanged bronze.t

pipetree restore --to-run <run 1>
---
bronze.t: succeeded, restore
  back to after run <run 1>: 1 run(s) undone, 1 row(s) in place of 2
  to undo this: pipetree restore --select bronze.t --to-run <run 2>
Run <run 4>: 1 succeeded.

query SELECT * FROM t
---
sk | id | v | _inserted_at | _updated_at | _is_deleted | _execution_id | _source_system | _valid_from | _valid_to | _is_current
1  | 1  | a | run 1        | run 1       | false       | run 1         | erp            | run 1       | NULL      | true

pipetree diff t
---
Changes in run <run 4>, as of <run 4>
updated id=1
    v: b → a
    extra: 2026-01-01T10:00:00 → NULL

pipetree restore --to-run <run 2>
---

query SELECT * FROM t
---
sk | id | v | extra               | _inserted_at | _updated_at | _is_deleted | _execution_id | _source_system | _valid_from | _valid_to | _is_current
1  | 1  | a | NULL                | run 1        | run 2       | false       | run 2         | erp            | run 1       | run 2     | false
2  | 1  | b | 2026-01-01T10:00:00 | run 2        | run 2       | false       | run 2         | erp            | run 2       | NULL      | true

pipetree restore --to-run <run 1>
---

load
id,v
1,c
---

query SELECT sk, v FROM t
---
sk | v
1  | a
3  | c

query SELECT count(*) FROM _meta.pipeline_run_log WHERE operation = 'restore'
---
count(*)
3

pipetree vacuum --retain 0s
---

# Run 2 has been undone, so only its files could tell. Run 1 still counts, and the table's own rows give it.
pipetree restore --to-run <run 2>
---
error: bronze.t: vacuum has removed its state after run <run 2>; the oldest run left is <run 4>
  help: name that run or a later one; `vacuum --retain` says how long old states are kept
exit code 1

unchanged bronze.t

pipetree restore --to-run <run 1>
---

query SELECT sk, v, _is_current FROM t
---
sk | v | _is_current
1  | a | true

load
id,v
1,d
---

pipetree restore --to-run <run 7>
---

query SELECT sk, v FROM t
---
sk | v
1  | a
3  | c
