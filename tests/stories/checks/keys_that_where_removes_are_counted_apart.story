# Keys that `where` removes are counted apart.
table source: { system: erp, where: v > 0 }, business_key: [id], strategy: scd2, merge: { snapshot: true }

load
id,v
1,1
2,1
3,1
4,1
5,1
6,1
---

load
id,v
1,-1
2,-1
3,1
4,1
5,1
---
run 2, bronze.t: rows_read 3, rows_written 3, deleted 3, snapshot_deleted 3, unchanged 3, rows_filtered 2
  note: snapshot: 3 key(s) not in the source were deleted
  note: snapshot: 2 of the deleted keys are in the extract, and `where` left them out; to hold the key of a bad row, use `checks` with `on_failure: quarantine`
