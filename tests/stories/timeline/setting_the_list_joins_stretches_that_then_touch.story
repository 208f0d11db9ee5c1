# Setting the list of timestamps joins stretches that then touch.
table strategy: timeline

write in.csv
v
a
---

pipetree timeline add in.csv warehouse/bronze/t --at 1
---

pipetree timeline timestamps warehouse/bronze/t --append 2
---

pipetree timeline timestamps warehouse/bronze/t --append 2
---
error: 2 is not after the timeline's last timestamp, 2
  help: to put an empty snapshot earlier, add a source without rows with `timeline add --at`
exit code 1

write in.csv
v
a
---

pipetree timeline add in.csv warehouse/bronze/t --at 3
---

query SELECT * FROM t
---
v | FROM_TIMESTAMP | TO_TIMESTAMP | COUNT
a | 1              | 1            | 1
a | 3              | 3            | 1

pipetree timeline timestamps warehouse/bronze/t --set 1,2
---
error: stored rows start or end at 3, which the list of timestamps lacks
  help: the list in adp.timestamps must have every stored FROM and TO; set it with `pipetree timeline timestamps --set`
exit code 1

unchanged bronze.t

pipetree timeline timestamps warehouse/bronze/t --set -4,1,3
---

query SELECT * FROM t
---
v | FROM_TIMESTAMP | TO_TIMESTAMP | COUNT
a | 1              | 3            | 1

pipetree timeline timestamps warehouse/bronze/t --format json
---
TIMESTAMPS
-4
1
3
