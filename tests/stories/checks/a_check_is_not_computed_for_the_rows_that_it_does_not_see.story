# A check is not even computed for delete rows, or for those that `where` leaves out.
table business_key: [id], strategy: scd1, source: { system: erp, where: v <> 0 }, max_quarantined_ratio: 1,
      checks: { ratio: { expect: 10 / v > 0, on_failure: quarantine } }

load
id,v
1,1
2,0
3,-1
4,2
---
run 1, bronze.t: rows_read 3, rows_written 2, inserted 2, quarantined 1, rows_filtered 1
  note: 1 row(s) quarantined; to see them: pipetree quarantine bronze.t --run <run 1>
  warning: quarantine

# The row that would divide by zero is a delete row.
restart
table business_key: [id], strategy: scd1, merge: { delete_when: v = 0 }, max_quarantined_ratio: 1,
      checks: { ratio: { expect: 10 / v > 0, on_failure: quarantine } }

load
id,v
1,1
2,0
3,-1
4,2
---
run 1, bronze.t: rows_read 4, rows_written 2, inserted 2, unchanged 1, quarantined 1
  note: 1 row(s) quarantined; to see them: pipetree quarantine bronze.t --run <run 1>
  warning: quarantine

# The same without a key.
restart
table strategy: append, source: { system: erp, where: v <> 0 }, max_quarantined_ratio: 1,
      checks: { ratio: { expect: 10 / v > 0, on_failure: quarantine } }

load
id,v
1,1
2,0
3,-1
4,2
---
run 1, bronze.t: rows_read 3, rows_written 2, inserted 2, quarantined 1, rows_filtered 1
  note: 1 row(s) quarantined; to see them: pipetree quarantine bronze.t --run <run 1>
  warning: quarantine
