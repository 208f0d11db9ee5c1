# A condition may read a column that has had no value yet.
table business_key: [id], strategy: scd1, merge: { delete_when: gone = true }

load
id,gone
1,
2,
---

load
id,gone
1,true
2,
---
run 2, bronze.t: rows_read 2, rows_written 1, deleted 1, unchanged 1
