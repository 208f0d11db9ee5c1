# A key stays erased through loads, restores and --init.
table business_key: [id], strategy: scd2, merge: { snapshot: true }

load
id,mail,city
1,a,Bonn
42,zz-old,Oslo
---

load
id,mail,city
1,b,Bonn
42,zz-new,Rome
---

pipetree erase t --key id=42
---

apply
---
run 4, bronze.t: rows_read 1, unchanged 1
  note: 1 row(s) have an erased key, and what was erased of it is left out

unchanged bronze.t

load
id,mail,city
1,c,Bonn
42,zz-third,Rome
---

pipetree restore --to-run <run 1>
---
bronze.t: succeeded, restore
  back to after run <run 1>: 4 run(s) undone, 1 row(s) in place of 3
  to undo this: pipetree restore --select bronze.t --to-run <run 5>
Run <run 6>: 1 succeeded.

query SELECT mail FROM t
---
mail
a

pipetree restore --to-run <run 2>
---

query SELECT mail FROM t
---
mail
a
b

apply --init
---

query SELECT mail FROM t
---
mail
c

# The key keeps its meaning when its column becomes text.
load
id,mail,city
1,c,Bonn
42,zz-third,Rome
---

table business_key: [id], strategy: scd2, merge: { snapshot: true }, columns: { id: string }

apply
---

gone zz

table business_key: [mail], strategy: scd2, columns: { id: string }

apply --rekey
---
run 11, bronze.t: failed
error: bronze.t: ConfigError: --rekey to another business_key is refused, because the table has erased keys
  help: take them off its list with `pipetree erase --forget`, and erase them again by the new key
Nothing was written.
exit code 1

pipetree erase t --key id=7 --forget
---
error: bronze.t: id = 7 is not on its list of erased keys
  help: the list is the last file in warehouse/_meta/erased/bronze.t
exit code 1

pipetree erase t --key id=42 --forget
---
bronze.t: succeeded, forget
  no longer on the list of erased keys: 1 key(s)
Run <run 13>: 1 succeeded.

apply --rekey
---
run 14, bronze.t: rows_read 2, rows_written 1, inserted 1, unchanged 1

query SELECT mail FROM t
---
mail
c
zz-third
