# Ignoring deletes turns the guard off and so does --init.
table business_key: [id], strategy: scd2, merge: { snapshot: true, delete_mode: ignore }

load
id
1
2
3
---

load
id
---
unchanged bronze.t

apply --max-missing-ratio 1
---
error: --max-missing-ratio lifts a guard, and no selected table has one
  help: leave it out
exit code 1

table business_key: [id], strategy: scd2, merge: { snapshot: true }

apply --init
---

query SELECT id FROM t
---
(no rows)
