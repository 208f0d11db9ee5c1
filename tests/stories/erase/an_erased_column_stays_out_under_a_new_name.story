# An erased column stays out under a new name: after an empty extract, in a first load, and through `rename`.
table business_key: [id], strategy: scd1

load
id,mail
1,a
2,zz
---

pipetree erase t --key id=2 --columns mail
---

load
id
---

load
id,email
2,zz
---
run 4, bronze.t: failed
error: bronze.t: SchemaError: in.csv: `mail` has erased values and is not in the extract, and the new column `email` may have them
  help: if it is the same column, set `rename: { email: mail }`; if it is not, pin it: `columns: { email: string }`
Nothing was written.
exit code 1

apply --init
---
run 5, bronze.t: init, failed
error: bronze.t: SchemaError: in.csv: `mail` has erased values and is not in the extract, and the new column `email` may have them
  help: if it is the same column, set `rename: { email: mail }`; if it is not, pin it: `columns: { email: string }`
Nothing was written.
exit code 1

table business_key: [id], strategy: scd1, rename: { email: mail }

load
id,email
1,b
2,zz
---

query SELECT id, mail FROM t
---
id | mail
1  | b
2  | NULL

table business_key: [id], strategy: scd1, rename: { mail: contact }

load --init
id,mail
1,c
2,zz
---

query SELECT id, contact FROM t
---
id | contact
1  | c
2  | NULL

gone zz
