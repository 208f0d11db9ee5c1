# An erased column stays out of an import, also under a new name.
table business_key: [id], strategy: scd2, merge: { snapshot: true }

load
id,mail
1,a
2,zz
---

pipetree erase t --key id=2 --columns mail
---

write old.csv
id,email,_valid_from,_valid_to
1,a,2025-01-01,
2,zz,2025-01-01,
---

pipetree import t old.csv --init
---
bronze.t: failed
Run <run 3>: 1 failed (bronze.t).
error: bronze.t: SchemaError: old.csv: `mail` has erased values and is not in the extract, and the new column `email` may have them
  help: if it is the same column, set `rename: { email: mail }`; if it is not, pin it: `columns: { email: string }`
Nothing was written.
exit code 1

table business_key: [id], strategy: scd2, merge: { snapshot: true }, rename: { email: mail }

pipetree import t old.csv --init
---

query SELECT id, mail FROM t
---
id | mail
1  | a
2  | NULL

gone zz
