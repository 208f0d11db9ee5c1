# A redo sees an undated parent as the run that it replaces saw it.
write pipeline.yaml
systems:
  erp: { type: csv, path: 'in/{object}_{date}.csv' }
  lists: { type: csv, path: '{object}.csv' }
bronze:
  tables:
    t: { source: { system: erp, on_changed_past: redo }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    rate: { source: { system: lists }, strategy: replace }
    priced: { logic: priced.sql, business_key: [id], strategy: scd2, merge: { snapshot: true } }
---

write priced.sql
SELECT id, v * rate AS price FROM t, rate WHERE _is_current
---

write rate.csv
rate
10
---

write in/t_2025-03-01.csv
id,v
1,1
---

apply
---

write rate.csv
rate
100
---

write in/t_2025-03-03.csv
id,v
1,3
---

apply
---

write rate.csv
rate
1000
---

write in/t_2025-03-02.csv
id,v
1,2
---

write in/t_2025-03-04.csv
id,v
1,4
---

apply
---

query SELECT price FROM priced
---
price
10
20
300
4000

pipetree vacuum --retain 0s
---

apply --select priced --redo-from 2025-03-03
---
run 4, bronze.t: skipped
run 4, bronze.rate: skipped
run 4, bronze.priced as of 2025-03-03: failed
  note: input not refreshed: bronze.t
  note: input not refreshed: bronze.rate
  note: redone from 2025-03-03
error: bronze.priced: TableError: priced.sql for 2025-03-03: bronze.rate: the redo needs it as it was after run <run 2>, and vacuum has removed that state
  no date of this redo is committed
  help: add --current-parents to redo these dates with the rows that it has now
Nothing was written.
exit code 1

untouched bronze.priced

apply --select priced --redo-from 2025-03-03 --current-parents
---

query SELECT price FROM priced
---
price
10
20
3000
4000
