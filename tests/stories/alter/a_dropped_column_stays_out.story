# Nothing that counts on a column is broken. A redo keeps it out, a restore brings it back, and a purge leaves no value.
write pipeline.yaml
systems: { erp: { type: csv, path: 'in/{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2 }
    d: { logic: { sql: 'SELECT * FROM t WHERE _is_current' }, business_key: [id], strategy: scd1, checks: { c: { unique: [v] } } }
---

write in/2025-03-01.csv
id,v,ssn
1,a,zz-1
---

write in/2025-03-02.csv
id,v,ssn
1,b,zz-2
---

apply
---

pipetree alter t --drop-column id
---
error: bronze.t: `id` is part of its business_key
  help: choose another in the config, and run `pipetree apply --rekey` first
exit code 1

pipetree alter d --drop-column v
---
error: bronze.d: the config still counts on the column `v`
  bronze.d: the check c names `v`
  help: take it out of those places, and run this again
exit code 1

pipetree alter t --drop-column _valid_to
---
error: bronze.t: `_valid_to` is one of pipetree's own columns
  help: give readers a `logic` table that has it under another name, or lacks it
exit code 1

pipetree alter t --drop-column ssn
---
error: bronze.t: the config still counts on the column `ssn`
  bronze.d: it takes `ssn` over with a *; alter bronze.d in the same way first
  help: take it out of those places, and run this again
exit code 1

pipetree alter d --drop-column ssn --purge
---

pipetree alter t --drop-column ssn
---
bronze.t: succeeded, alter
  dropped: ssn, in all 2 row(s)
  the old files keep its values until `vacuum`; to undo this: pipetree restore --select bronze.t --to-run <run 1+>
  in the config: if the source still has ssn, list it under `source.exclude_columns`
Run <run 1+>: 1 succeeded.

apply --select t --redo-from 2025-03-02
---
run 2, bronze.t as of 2025-03-02: failed
run 2, bronze.d: skipped
error: bronze.t: SchemaError: in/2025-03-02.csv: the column ssn has been dropped, and is still delivered
  no date of this redo is committed
  help: list it under `source.exclude_columns`; to store it again, pin it: `columns: { ssn: string }`
Nothing was written.
exit code 1

write pipeline.yaml
systems: { erp: { type: csv, path: 'in/{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp, exclude_columns: [ssn] }, business_key: [id], strategy: scd2 }
---

write in/2025-03-02.csv
id,v,ssn
1,B,zz-2
---

apply --redo-from 2025-03-02
---

query SELECT * EXCLUDE (_inserted_at, _updated_at, _execution_id, _source_system, _is_deleted, _valid_to, _is_current) FROM t
---
id | v | _valid_from
1  | B | 2025-03-02T00:00:00Z
1  | a | 2025-03-01T00:00:00Z

pipetree restore --to-run 2025-03-01
---

query SELECT v, ssn FROM t WHERE v = 'a'
---
v | ssn
a | zz-1

pipetree alter t --drop-column ssn --purge
---

gone zz-

pipetree verify --select t
---

write pipeline.yaml
systems: { erp: { type: csv, path: 'in/{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2 }
---

apply --redo-from 2025-03-01
---
run 5, bronze.t as of 2025-03-01: init, failed
error: bronze.t: SchemaError: in/2025-03-01.csv: the column ssn has been dropped, and is still delivered
  no date of this redo is committed
  help: list it under `source.exclude_columns`; to store it again, pin it: `columns: { ssn: string }`
Nothing was written.
exit code 1

gone zz-
