# Each finds what it says, in the rows that are active. A table does not inherit the defaults that cannot go with it.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}.csv' } }
bronze:
  defaults: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
  tables:
    city: { strategy: replace }
    t:
      checks:
        set: { not_null: [mail], on_failure: warn }
        one: { unique: [mail], on_failure: warn }
        known: { accepted: { state: [open, "it's"], n: [1, -2] }, on_failure: warn }
        placed: { references: { city: bronze.city.id }, on_failure: warn }
        led: { references: { boss: t.id }, on_failure: warn }
        few: { sql: "SELECT id FROM result WHERE id > 3", on_failure: warn }
---

write city.csv
id
7
---

write t.csv
id,mail,state,n,city,boss
1,a,open,1,7,
2,b,it's,-2,,1
3,c,,,7,2
---

apply
---
run 1, bronze.city: rows_read 1, rows_written 1, inserted 1
run 1, bronze.t: rows_read 3, rows_written 3, inserted 3

write t.csv
id,mail,state,n,city,boss
1,a,shut,1,8,9
2,,open,3,7,1
3,a,open,1,7,2
4,,open,1,7,2
---

apply --select 't*'
---
run 2, bronze.city: skipped
run 2, bronze.t: rows_read 4, rows_written 7, inserted 1, updated 3
  note: input not refreshed: bronze.city
  note: 2 row(s) fail the check set, which only warns
  note: 2 row(s) fail the check known, which only warns
  note: 1 row(s) fail the check one, which only warns
  note: 1 row(s) fail the check placed, which only warns
  note: 1 row(s) fail the check led, which only warns
  note: 1 row(s) fail the check few, which only warns
  warning: check

apply --select 'x*'
---
error: `x*` matches no table
  help: write it like 'gold.dim_*'; `pipetree graph` lists the tables
exit code 1
