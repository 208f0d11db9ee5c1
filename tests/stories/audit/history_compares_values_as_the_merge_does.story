# History compares values as the merge does, so a wider type changes none.
table business_key: [id], strategy: scd1

load
id,n,v
1,4,a
---

table business_key: [id], strategy: scd1, columns: { n: "decimal(21,2)" }

load
id,n,v
1,4,b
---

pipetree history t --key id=1
---
<run 1>  inserted in run <run 1>, from in.csv
    n: 4
    v: a
<run 2>  updated in run <run 2>, from in.csv
    v: a → b

pipetree diff t
---
Changes in run <run 2>, as of <run 2>, from in.csv
updated id=1
    v: a → b
