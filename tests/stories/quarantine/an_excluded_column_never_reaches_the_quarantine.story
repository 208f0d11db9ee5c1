# An excluded column never reaches the quarantine.
table source: { system: erp, on_bad_row: quarantine, exclude_columns: [iban] }, business_key: [id], strategy: scd1,
      checks: { positive: { expect: v > 0, on_failure: quarantine } }, max_quarantined_ratio: 1,
      columns: { v: bigint }

load
id,iban,v
1,SECRET,-1
2,SECRET,x
3,SECRET,3,3
4,SECRET,4
---
run 1, bronze.t: rows_read 4, rows_written 1, inserted 1, quarantined 3
  note: 3 row(s) quarantined; to see them: pipetree quarantine bronze.t --run <run 1>
  warning: quarantine

query SELECT * FROM _meta.quarantine
---
_execution_id | table_fqn | reason                                                 | file   | line | row
run 1         | bronze.t  | column v: `[…]` does not fit the column's type, bigint | in.csv | 3    | {"id":"2","v":"[…]"}
run 1         | bronze.t  | positive                                               | in.csv | NULL | {"id":1,"v":-1}
run 1         | bronze.t  | the row has 4 field(s) and the header 3                | in.csv | 4    | NULL

gone SECRET
