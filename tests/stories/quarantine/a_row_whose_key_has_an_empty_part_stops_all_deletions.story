# A quarantined row whose key has an empty part stops all deletions.
table business_key: [id, part], strategy: scd2, merge: { snapshot: true },
      checks: { positive: { expect: v > 0, on_failure: quarantine } }, max_quarantined_ratio: 1

load
id,part,v
1,a,1
2,b,2
3,c,3
---

load
id,part,v
1,a,1
,,-2
3,c,3
---
run 2, bronze.t: rows_read 3, unchanged 2, quarantined 1
  note: 1 row(s) quarantined; to see them: pipetree quarantine bronze.t --run <run 2>
  note: 1 quarantined row(s) have no key that can be read, so this run deletes no missing key
  warning: quarantine

# Only the second part is empty.
restart
table business_key: [id, part], strategy: scd2, merge: { snapshot: true },
      checks: { positive: { expect: v > 0, on_failure: quarantine } }, max_quarantined_ratio: 1

load
id,part,v
1,a,1
2,b,2
3,c,3
---

load
id,part,v
1,a,1
2,,-2
3,c,3
---
run 2, bronze.t: rows_read 3, unchanged 2, quarantined 1
  note: 1 row(s) quarantined; to see them: pipetree quarantine bronze.t --run <run 2>
  note: 1 quarantined row(s) have no key that can be read, so this run deletes no missing key
  warning: quarantine

# Only the first part is empty, and the row cannot be read.
restart
table business_key: [id, part], strategy: scd2, merge: { snapshot: true },
      source: { system: erp, on_bad_row: quarantine }, max_quarantined_ratio: 1

load
id,part,v
1,a,1
2,b,2
3,c,3
---

load
id,part,v
1,a,1
,b,x
3,c,3
---
run 2, bronze.t: rows_read 3, unchanged 2, quarantined 1
  note: 1 row(s) quarantined; to see them: pipetree quarantine bronze.t --run <run 2>
  note: 1 quarantined row(s) have no key that can be read, so this run deletes no missing key
  warning: quarantine
