# Messages and quarantined rows go with an erasure, and do not come back.
table business_key: [id], strategy: scd2, merge: { snapshot: true }, columns: { age: int },
      checks: { short: { expect: length(mail) < 5 } }

load
id,mail,age
1,a,1
2,b,2
42,c,3
---

load
id,mail,age
1,a,1
2,b,2
42,c,zz-age
---
run 2, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 4, column age: `zz-age` does not fit the column's type, int
  help: correct the extract, or pin the column to string with `columns: { age: string }`; for another spelling set `decimal`, `thousands` or `null_values`
Nothing was written.
exit code 1

load
id,mail,age
1,a,1
2,b,2
42,zz-long,3
---
run 3, bronze.t: failed, rows_read 3
error: bronze.t: CheckError: in.csv fails the check short
  short: 1 row(s)
    id = 42, mail = zz-long
  help: correct the rows; or load them with `on_failure: warn`, or, except in a timeline, set those of an `expect` aside with `on_failure: quarantine`
Nothing was written.
exit code 1

table business_key: [id], strategy: scd2, merge: { snapshot: true }, columns: { age: int },
      source: { system: erp, on_bad_row: quarantine }, max_quarantined_ratio: 1,
      checks: { short: { expect: length(mail) < 5, on_failure: quarantine } }

load
id,mail,age
42,zz-long,3
042,c,zz-age
4x2,zz-key,3
42,zz-ragged
1,too long,1
2,b,two
---
run 4, bronze.t: rows_read 6, quarantined 6
  note: 6 row(s) quarantined; to see them: pipetree quarantine bronze.t --run <run 4>
  note: 3 quarantined row(s) have no key that can be read, so this run deletes no missing key
  warning: quarantine

pipetree erase t --key id=42
---
bronze.t: succeeded, erase: 1 row(s) removed, 0 row(s) changed
  erased: every row of 1 key(s), by id
  its old files go, so no run so far can be replayed
  not erased: its sources, in.csv
  4 quarantined row(s) removed
Run <run 5>: 1 succeeded.

gone zz

query SELECT line FROM _meta.quarantine
---
line
7
NULL

query SELECT error_type, error_message FROM _meta.pipeline_run_log WHERE status = 'failed'
---
error_type  | error_message
CheckError  | "in.csv fails the check short\n  short: 1 row(s)\n    id = […], mail = […]\n  help: correct the rows; or load them with `on_failure: warn`, or, except in a timeline, set those of an `expect` aside with `on_failure: quarantine`"
SourceError | "in.csv: line 4, column age: `[…]` does not fit the column's type, int\n  help: correct the extract, or pin the column to string with `columns: { age: string }`; for another spelling set `decimal`, `thousands` or `null_values`"

# A row whose key cannot be read may be the erased person's, so only its place is kept.
apply
---
run 6, bronze.t: rows_read 5, quarantined 5
  note: 5 row(s) quarantined; to see them: pipetree quarantine bronze.t --run <run 6>
  note: 1 row(s) have an erased key, and what was erased of it is left out
  note: 3 quarantined row(s) have no key that can be read, so this run deletes no missing key
  warning: quarantine

query SELECT line, row IS NULL AS is_withheld FROM _meta.quarantine WHERE _execution_id = <run 6>
---
line | is_withheld
3    | true
4    | true
5    | true
7    | false
NULL | false

table business_key: [id], strategy: scd2, merge: { snapshot: true }, columns: { age: int }

load
id,mail,age
1,a,1
2,b,2
42,c,zz-age
---
run 7, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 4, column age: `zz-age` does not fit the column's type, int
  help: correct the extract, or pin the column to string with `columns: { age: string }`; for another spelling set `decimal`, `thousands` or `null_values`
Nothing was written.
exit code 1

gone zz

pipetree verify
---
