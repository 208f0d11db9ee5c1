# Under its new name the table comes after the other parent, and neither follower notices a change.
write pipeline.yaml
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    a: { source: { system: erp }, business_key: [id], strategy: scd2 }
    m: { source: { system: erp }, strategy: append }
    d: { logic: { sql: 'SELECT id, v, n FROM new_rows(m) JOIN a USING (id) WHERE _is_current' }, strategy: append }
    e: { logic: { sql: 'SELECT id, v, n FROM new_rows(d)' }, strategy: append }
---

write in/a_2025-03-01.csv
id,v
1,a
2,b
9,zz-secret
---

write in/m_2025-03-01.csv
id,n
1,10
2,11
---

write in/m_2025-03-02.csv
id,n
1,20
---

apply
---

pipetree erase a --key id=9 --with-dependents
---

pipetree alter a --rename-to m
---
error: the config has both bronze.a and bronze.m
  help: choose a name that no other table has; if they are one table, keep only one of the two
exit code 1

pipetree alter a --rename-to z
---
bronze.z: succeeded, alter
  renamed: it was bronze.a; programs that read its folder find it at warehouse/bronze/z
  in the config: call the table bronze.z, with `object: a` under `source` if that is what it reads; do so also where it is named by bronze.d
Run <run 2+>: 1 succeeded.

apply --select a --init
---
run 3, bronze.a: failed
run 3, bronze.m: skipped
run 3, bronze.d: skipped
run 3, bronze.e: skipped
error: bronze.a: ConfigError: bronze.a has been renamed to bronze.z
  help: give it that name in the config; a new table of the old name needs that one in the config too, and --init
Nothing was written.
exit code 1

write pipeline.yaml
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    z: { source: { system: erp, object: a }, business_key: [id], strategy: scd2 }
    n: { source: { system: erp, object: m }, strategy: append }
    d: { logic: { sql: 'SELECT id, v, n FROM new_rows(n) JOIN z USING (id) WHERE _is_current' }, strategy: append }
    e: { logic: { sql: 'SELECT id, v, n FROM new_rows(d)' }, strategy: append }
---

apply --select n
---
run 4, bronze.z: skipped
run 4, bronze.n: failed
run 4, bronze.d: skipped
run 4, bronze.e: skipped
error: bronze.n: ConfigError: the warehouse has bronze.m, which has the same source and is no longer in the config
  help: if it is this table, give it its name back, or run `pipetree alter bronze.m --rename-to bronze.n`; if this is a new table, which starts without that history and its erased keys, add --init
Nothing was written.
exit code 1

pipetree alter m --rename-to n
---

write in/a_2025-03-03.csv
id,v
1,c
9,zz-again
---

write in/m_2025-03-03.csv
id,n
1,30
---

apply
---
run 5, bronze.z as of 2025-03-03: rows_read 1, rows_written 2, updated 1
  note: 1 row(s) have an erased key, and what was erased of it is left out
run 5, bronze.n as of 2025-03-03: rows_read 1, rows_written 1, inserted 1
run 5, bronze.d as of 2025-03-03: rows_read 1, rows_written 1, inserted 1
run 5, bronze.e as of 2025-03-03: rows_read 1, rows_written 1, inserted 1

gone zz-

write in/m_2025-03-02.csv
id,n
1,21
---

apply --redo-from 2025-03-02
---

query SELECT id, v, n FROM e
---
id | v | n
1  | a | 10
1  | a | 21
1  | c | 30
2  | b | 11

query SELECT DISTINCT table_fqn FROM _meta.pipeline_run_log WHERE status = 'succeeded'
---
table_fqn
bronze.d
bronze.e
bronze.n
bronze.z

pipetree explain e --key id=2 --on 2025-03-01
---

pipetree erase z --key id=2 --with-dependents --force
---

query SELECT v, n FROM e WHERE id = 2
---
v    | n
NULL | 11

pipetree erase z --key id=9 --forget --with-dependents
---

pipetree verify
---
