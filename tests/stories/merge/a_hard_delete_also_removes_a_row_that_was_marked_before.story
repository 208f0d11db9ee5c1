# A hard delete also removes a row that was marked before.
table business_key: [id], strategy: scd1, merge: { delete_when: "op = 'D'", delete_mode: soft }

load
id,op
1,U
2,U
3,U
---

load
id,op
1,D
---

table business_key: [id], strategy: scd1, merge: { delete_when: "op = 'D'", delete_mode: hard }

load
id,op
1,D
2,D
9,D
---
run 3, bronze.t: rows_read 3, deleted 1, unchanged 2

query SELECT id FROM t
---
id
3
