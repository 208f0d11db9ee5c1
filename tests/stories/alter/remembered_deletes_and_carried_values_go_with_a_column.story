# A late row does not get past a delete from before the rename, and a carried value is still known as one.
table source: { system: erp }, business_key: [id], strategy: scd1, merge: { sequence_by: [n], delete_when: op = 'D', delete_mode: hard }

load
id,n,op
1,5,U
2,5,U
2,6,D
---

table source: { system: erp }, business_key: [k], strategy: scd1, rename: { id: k }, merge: { sequence_by: [n], delete_when: op = 'D', delete_mode: hard }

pipetree alter t --rename-column id=k
---

load
id,n,op
2,4,U
3,1,U
---

query SELECT k FROM t
---
k
1
3

restart

table source: { system: erp }, business_key: [id], strategy: scd2, merge: { valid_from: at, partial_updates: true }

load
id,at,v,w,x
1,2025-01-01,a,b,c
1,2025-01-03,,,
---

pipetree alter t --rename-column v=v,2
---

pipetree alter t --drop-column w
---

table source: { system: erp, exclude_columns: [w] }, business_key: [id], strategy: scd2, rename: { v: "v,2" }, merge: { valid_from: at, partial_updates: true }

load
id,at,v,w,x
1,2025-01-02,late,late,
---

query SELECT at, "v,2", x, _carried FROM t
---
at         | v,2  | x | _carried
2025-01-01 | a    | c | NULL
2025-01-02 | late | c | x
2025-01-03 | late | c | v%2C2, x

pipetree alter t --squash
---
error: bronze.t: a change feed keeps each event, and derives its versions from them
  help: list its `valid_from` column and the noisy ones under `ignore_columns`, and run `pipetree apply --rekey`
exit code 1
