# A row that fails two checks is set aside once and a check's name stays text.
table business_key: [id], strategy: scd1, max_quarantined_ratio: 1,
      checks: { "it's; --": { expect: v > 0, on_failure: quarantine }, even: { expect: v % 2 = 0, on_failure: quarantine } }

load
id,v,_reason
1,-1,a
2,3,b
3,2,c
---
run 1, bronze.t: rows_read 3, rows_written 1, inserted 1, quarantined 2
  note: 2 row(s) quarantined; to see them: pipetree quarantine bronze.t --run <run 1>
  warning: quarantine

pipetree quarantine t --format json
---
_execution_id | table_fqn | reason   | file   | line | row
run 1         | bronze.t  | even     | in.csv | NULL | {"id":2,"v":3,"_reason":"b"}
run 1         | bronze.t  | it's; -- | in.csv | NULL | {"id":1,"v":-1,"_reason":"a"}
