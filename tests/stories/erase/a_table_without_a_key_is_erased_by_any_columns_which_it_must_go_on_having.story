# A table without a key is erased by any columns, which it must go on having.
table strategy: append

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

pipetree erase t --key city=Oslo --key ID=42
---
bronze.t: succeeded, erase: 1 row(s) removed, 0 row(s) changed
  erased: every row of 1 key(s), by city, id
  its old files go, so no run so far can be replayed
  not erased: its sources, in.csv
Run <run 3>: 1 succeeded.

pipetree erase t --key mail=b --columns id
---
error: bronze.t: id is part of the key, so it cannot become NULL
  help: take it out of --columns, or leave --columns out to erase the key's whole rows
exit code 1

query SELECT mail FROM t
---
mail
a
b
zz-new

load
id,mail
42,zz-old
---
run 5, bronze.t: failed
error: bronze.t: SchemaError: in.csv: the extract has no column `city`, by which keys have been erased
  help: deliver it, or map its new name to it with `rename:`; `pipetree erase --forget` takes keys off the list
Nothing was written.
exit code 1

table strategy: append, rename: { town: city }

load
id,mail,town
42,zz-old,Oslo
---
run 6, bronze.t: succeeded
  note: 1 row(s) have an erased key, and what was erased of it is left out

gone zz-old
