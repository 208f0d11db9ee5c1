table business_key: [id], strategy: scd2, merge: { valid_from: at, delete_when: "op = 'D'", partial_updates: true }

load
id,v,at,op
1,a,2025-01-01,U
---

query SELECT v, _carried FROM t
---
v | _carried
a | NULL
