# A row that leaves or changes its count starts a new stretch.
table strategy: timeline

write in.csv
v,w,TIMESTAMP
a,,5
b,x,5
a,,7
a,,7
a,,90
a,,90
b,x,90
---

pipetree timeline create in.csv warehouse/bronze/t
---

query SELECT * FROM t
---
v | w    | FROM_TIMESTAMP | TO_TIMESTAMP | COUNT
a | NULL | 5              | 5            | 1
a | NULL | 7              | 90           | 2
b | x    | 5              | 5            | 1
b | x    | 90             | 90           | 1

pipetree timeline snapshots warehouse/bronze/t --from 6 --to 89 --format json
---
v | w    | TIMESTAMP
a | NULL | 7
a | NULL | 7

pipetree timeline query warehouse/bronze/t --key W= --at 6 --format json
---
v | w    | TIMESTAMP
a | NULL | 5

pipetree timeline query warehouse/bronze/t --at 4 --format json
---
(no rows)

pipetree timeline query warehouse/bronze/t --key v=b --format json
---
v | w | FROM_TIMESTAMP | TO_TIMESTAMP | COUNT
b | x | 5              | 5            | 1
b | x | 90             | 90           | 1

pipetree timeline query warehouse/bronze/t --key vv=b
---
error: the table has no column `vv`
  help: did you mean `v`?
exit code 1

pipetree timeline create in.csv warehouse/bronze/t
---
error: warehouse/bronze/t exists already
  help: add snapshots to it with `timeline add`, or start it anew with --replace
exit code 1

unchanged bronze.t

write in.csv
other,TIMESTAMP
z,2026-01-01
---

pipetree timeline create in.csv warehouse/bronze/t --replace
---

query SELECT * FROM t
---
other | FROM_TIMESTAMP | TO_TIMESTAMP | COUNT
z     | 2026-01-01     | 2026-01-01   | 1
