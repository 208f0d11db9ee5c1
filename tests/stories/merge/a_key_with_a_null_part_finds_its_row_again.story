# A key with a NULL part finds its row again.
table business_key: [shop, sku], strategy: scd2, merge: { snapshot: true }

load
shop,sku,v
a,,1
,b,2
a,b,3
---

load
shop,sku,v
a,,9
a,b,3
---
run 2, bronze.t: rows_read 2, rows_written 3, updated 1, deleted 1, snapshot_deleted 1, unchanged 1
  note: snapshot: 1 key(s) not in the source were deleted

apply
---
unchanged bronze.t

query SELECT shop, sku, v, _is_current FROM t
---
shop | sku  | v | _is_current
a    | b    | 3 | true
a    | NULL | 1 | false
a    | NULL | 9 | true
NULL | b    | 2 | false
