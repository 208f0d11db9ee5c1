# An unreadable row of the key `ab ` is not taken for the erased `ab`.
table business_key: [id], strategy: scd2, merge: { snapshot: true }, columns: { n: int },
      source: { system: erp, on_bad_row: quarantine }, max_quarantined_ratio: 1

load
id,n
ab,1
"ab ",2
c,3
---

pipetree erase t --key id=ab
---

load
id,n
ab,x
"ab ",y
c,3
---
run 3, bronze.t: rows_read 2, unchanged 1, quarantined 1
  note: 1 unreadable row(s) have an erased key, and are left out
  note: 1 row(s) quarantined; to see them: pipetree quarantine bronze.t --run <run 3>
  warning: quarantine

query SELECT id, n FROM t WHERE _is_current
---
id    | n
"ab " | 2
c     | 3
