table source: { system: erp, on_bad_row: quarantine }, max_quarantined_ratio: 0.5, business_key: [id], strategy: scd2, merge: { snapshot: true }

load
id,name
1,Pen
2,"12" ruler"
3,Ink
---
run 1, bronze.t: rows_read 3, rows_written 2, inserted 2, quarantined 1
  note: 1 row(s) quarantined; to see them: pipetree quarantine bronze.t --run <run 1>
  note: 1 quarantined row(s) have no key that can be read, so this run deletes no missing key
  warning: quarantine

query SELECT id, name FROM t
---
id | name
1  | Pen
3  | Ink
