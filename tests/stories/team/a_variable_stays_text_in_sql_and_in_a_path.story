# No value becomes part of a statement or of a pattern. A number under `vars` is a number.
write pipeline.yaml
vars: { LEAST: 2, TOKEN: { secret: token } }
systems: { erp: { type: csv, path: "${FILE:-in.csv}" } }
bronze:
  tables:
    t: { source: { system: erp, where: "v <> var('SKIP', 'none')" }, strategy: replace }
    d: { logic: d.sql, strategy: replace, description: "costs $${X}" }
---

write d.sql
-- var('UNSET') is no call here.
SELECT id, v, 0-var('LEAST') AS less, 'var(''UNSET'')' AS plain FROM t WHERE id >= var('LEAST')
---

write in.csv
id,v
1,a
10,x' OR 'a' = 'a
11,b
---

write i*{date}[1].csv
id,v
5,starred
---

apply --var "SKIP=x' OR 'a' = 'a" --var LEAST=-9
---

query SELECT id, v, less, plain FROM d
---
id | v | less | plain
1  | a | 9    | var('UNSET')
11 | b | 9    | var('UNSET')

apply --var 'FILE=i*{date}[1].csv'
---

query SELECT id, v FROM d
---
id | v
5  | starred

apply --var 'FILE=i*.csv' --select t
---
run 3, bronze.t: failed
run 3, bronze.d: skipped
error: bronze.t: SourceError: i[*].csv matches no file
  help: check that the extract has been delivered, and check `path`; it starts at the config's folder, and ** reaches into subfolders
Nothing was written.
exit code 1

pipetree validate --var 'LEAST=1 OR true'
---
error: pipeline.yaml has 1 error(s)
  line 6: bronze.tables.d.logic: d.sql: the variable LEAST is a number under `vars`, and has been given other text
    help: give it a number; or put the value under `vars` in quotes
exit code 1

pipetree validate --var LAEST=1
---
error: --var gives LAEST, and the config has no such variable
  help: correct the name, or list it under `vars`
exit code 1

write d.sql
SELECT var('TOKEN') AS token
---

pipetree validate
---
error: pipeline.yaml has 1 error(s)
  line 6: bronze.tables.d.logic: d.sql: TOKEN is a secret, and each run would record it here
    help: a secret can be the whole value of a system's setting, or a part of its `uri` or `options`
exit code 1

write d.sql
SELECT '${LEAST}' AS least
---

pipetree validate
---
error: pipeline.yaml has 1 error(s)
  line 6: bronze.tables.d.logic: d.sql: ${LEAST} cannot stand in SQL, where its value could become part of the statement
    help: write var('LEAST'), without quotes around it
exit code 1
