# A story gives events with their own fields, rows for each day of an append table, and says which refusal it expects.
write pipeline.yaml
systems:
  log: { type: json, path: 'events/*.json', changes: debezium }
  db: { type: database, driver: postgresql, uri: { secret: db } }
bronze:
  tables:
    feed: { source: { system: log }, business_key: [id], strategy: scd2 }
    sales: { source: { system: db }, strategy: append, columns: { n: "decimal(5,2)" }, checks: { some: { expect: n > 0 } } }
    total: { logic: { sql: "SELECT sum(n) AS n FROM sales" }, strategy: replace }
---

write tests/a.yaml
- name: events
  steps:
    - given: { feed: "id,v,_op,_event_time,_log_position\n1,a,c,2024-05-01T00:00:00Z,1\n1,,d,2024-05-02T10:00:00Z,2\n" }
      expect: { feed: "v,_valid_to,_is_deleted\na,2024-05-02 10:00:00,true\n,2024-05-02T10:00:00Z,true\n" }
- name: sales
  steps:
    - given: { sales: "n\n1.5\n" }
    - given: { sales: "n\n-1\n" }
      fails: { sales: CheckError }
    - date: 2025-02-01 08:30:00
      given: { sales: "n\n2\n" }
      expect: { total: "n\n3.5\n" }
- name: a refusal that does not come
  steps: [{ given: { sales: "n\n1\n" }, fails: { sales: CheckError } }]
- name: one that does
  steps: [{ given: { sales: "n\n0\n" }, expect: { sales: "n\n0\n" } }]
- name: no rows
  steps: [{ expect: { total: "n\n1\n" } }]
- name: a row too few
  steps: [{ given: { sales: "n\n1\n1\n" }, expect: { sales: "n\n1\n" } }]
---

pipetree test
---
tests/a.yaml: events: ok
tests/a.yaml: sales: ok
2 passed, 4 failed.
error: tests/a.yaml: a refusal that does not come
  step 1: bronze.sales was to fail with CheckError, and has not
error: tests/a.yaml: a row too few
  step 1: sales lacks the rows with -, and has those with +
    n
  + 1.00
error: tests/a.yaml: no rows
  the story needs bronze.sales, and gives it no rows
    help: give it some under `given`, if only a header; or give them to a table that reads it
error: tests/a.yaml: one that does
  step 1: bronze.sales has failed with CheckError: given/bronze.sales/2025-01-01.csv fails the check some
    some: 1 row(s)
      n = 0.00
    help: correct the rows; or load them with `on_failure: warn`, or, except in a timeline, set those of an `expect` aside with `on_failure: quarantine`
exit code 1

write tests/b.yaml
- name: typo
  steps: [{ expects: {} }]
---

pipetree test events
---
error: tests/b.yaml: .[0].steps[0]: unknown field `expects`, expected one of `date`, `given`, `expect`, `fails` at line 2 column 13
  help: write a list of stories, each with `name` and `steps`; a step has `date`, `given`, `expect` and `fails`
exit code 1
