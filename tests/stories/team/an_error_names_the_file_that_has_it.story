# Each fault is told with the file and the line where it is written, and a fault of a layer's defaults only once.
write pipeline.yaml
include: [tables/*.yaml]
systems: { erp: { type: csv, path: in.csv } }
environments:
  dev:
    systems: { erp: { delimitr: ';' } }
bronze:
  defaults: { source: { system: erp }, strategy: scd3 }
---

write tables/a.yaml
bronze:
  tables:
    a:
    b:
      strategy: append
      colums: { id: int }
    c:
---

pipetree validate --env dev
---
error: pipeline.yaml has 3 error(s)
  line 5: environments.dev.systems.erp.delimitr: unknown key `delimitr`
    help: did you mean `delimiter`?
  line 7: bronze.defaults.strategy: `scd3` does not fit here
    help: write one of scd1, scd2, replace, append, timeline
  tables/a.yaml, line 6: bronze.tables.b.colums: unknown key `colums`
    help: did you mean `columns`?
exit code 1

pipetree validate --env prod
---
error: pipeline.yaml has no environment `prod`
  help: did you mean `dev`?
exit code 1

write tables/b.yaml
include: [../pipeline.yaml, none/*.yaml]
vars: { A: 1 }
systems: { erp: { type: json, path: in.json } }
bronze:
  tables:
    b: { strategy: replace }
---

pipetree validate
---
error: pipeline.yaml has 5 error(s)
  tables/b.yaml, line 1: include: `none/*.yaml` matches no file
    help: it starts at the folder of the file that has it; correct it, or remove it
  tables/b.yaml, line 1: include: these files include each other in a cycle: pipeline.yaml → b.yaml → pipeline.yaml
    help: remove one of those includes
  tables/b.yaml, line 2: vars: an included file cannot have this
    help: move it to pipeline.yaml
  tables/b.yaml, line 3: systems.erp: this is also in pipeline.yaml, line 2
    help: keep one of the two, or give one another name
  tables/b.yaml, line 6: bronze.tables.b: this is also in tables/a.yaml, line 4
    help: keep one of the two, or give one another name
exit code 1

write tables/b.yaml
gold: { tables: { d: { strategy: replace, table_schema: "${SCHEMA}", description: "${1}", logic: { sql: "SELECT '${X}', var('Y')" } } } }
---

pipetree validate
---
error: pipeline.yaml has 3 error(s)
  tables/b.yaml, line 1: gold.tables.d.table_schema: the variable SCHEMA is not set
    help: give it with --var SCHEMA=VALUE, in the environment or under `vars`; or write ${SCHEMA:-default}
  tables/b.yaml, line 1: gold.tables.d.description: a `${` begins no variable
    help: write ${NAME} or ${NAME:-default}; `$${` stands for the text itself
  tables/b.yaml, line 1: gold.tables.d.logic.sql: ${X} cannot stand in SQL, where its value could become part of the statement
    help: write var('X'), without quotes around it
exit code 1
