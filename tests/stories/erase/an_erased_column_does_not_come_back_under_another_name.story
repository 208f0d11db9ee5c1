# An erased column does not come back under another name.
table strategy: replace

load
id,mail
1,a
2,zz
---

pipetree erase t --key id=2 --columns mail
---

load
id,email
1,a
2,zz
---
run 3, bronze.t: failed
error: bronze.t: SchemaError: in.csv: `mail` has erased values and is not in the extract, and the new column `email` may have them
  help: if it is the same column, set `rename: { email: mail }`; if it is not, pin it: `columns: { email: string }`
Nothing was written.
exit code 1

table strategy: replace, rename: { email: mail }

apply
---

gone zz

table strategy: replace, columns: { city: string }

load
id,city
1,Bonn
2,Oslo
---

query SELECT id, city FROM t
---
id | city
1  | Bonn
2  | Oslo

# The same through --init.
restart
table business_key: [id], strategy: scd1

load
id,mail
1,a
2,zz
---

pipetree erase t --key id=2 --columns mail
---

load --init
id,email
1,a
2,zz
---
run 3, bronze.t: init, failed
error: bronze.t: SchemaError: in.csv: `mail` has erased values and is not in the extract, and the new column `email` may have them
  help: if it is the same column, set `rename: { email: mail }`; if it is not, pin it: `columns: { email: string }`
Nothing was written.
exit code 1

table business_key: [id], strategy: scd1, rename: { email: mail }

apply --init
---

gone zz

table business_key: [id], strategy: scd1, columns: { city: string }

load --init
id,city
1,Bonn
2,Oslo
---

query SELECT id, city FROM t
---
id | city
1  | Bonn
2  | Oslo
