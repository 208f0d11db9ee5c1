# A scope counts as delivered even if its only rows are quarantined or erased.
table business_key: [id], strategy: scd2, max_quarantined_ratio: 1, columns: { n: int }, source: { system: erp, on_bad_row: quarantine },
      merge: { snapshot: true, snapshot_scope: [shop], snapshot_max_missing_ratio: 1 },
      checks: { positive: { expect: n > 0, on_failure: quarantine } }

load
id,shop,n
1,a,1
2,a,1
3,b,1
4,b,1
5,c,1
6,c,1
7,d,1
---

pipetree erase t --key id=5
---

load
id,shop,n
1,a,-1
3,b,x
5,c,1
7,d,1
---

query SELECT id FROM t WHERE _is_current
---
id
1
3
7

load
id,shop,n
1,a,-1
---
run 4, bronze.t: failed, rows_read 1
error: bronze.t: SnapshotGuardError: in.csv has no row that can be merged: it lacks 3 of 3 active keys
  help: have it delivered again; if it may be empty, set merge.snapshot_allow_empty
Nothing was written.
exit code 1
