# A check sees neither delete rows nor those that `where` leaves out.
table source: { system: erp, where: id < 9 }, business_key: [id], strategy: scd1, merge: { delete_when: "op = 'D'" },
      checks: { has_value: { expect: v IS NOT NULL } }

load
id,v,op
1,1,U
2,2,U
---

load
id,v,op
1,,D
9,,U
---
run 2, bronze.t: rows_read 1, rows_written 1, deleted 1, rows_filtered 1

load
id,v,op
2,,
---
run 3, bronze.t: failed, rows_read 1
error: bronze.t: CheckError: in.csv fails the check has_value
  has_value: 1 row(s)
    id = 2, v = NULL
  help: correct the rows; or load them with `on_failure: warn`, or, except in a timeline, set those of an `expect` aside with `on_failure: quarantine`
Nothing was written.
exit code 1
