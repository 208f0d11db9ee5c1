# A snapshot may come late, come again, or be replaced.
table strategy: timeline

write in.csv
v,TIMESTAMP
a,1
b,1
a,4
b,4
---

pipetree timeline add in.csv warehouse/bronze/t
---

write in.csv
v
a
c
---

pipetree timeline add in.csv warehouse/bronze/t --at 2
---

query SELECT * FROM t
---
v | FROM_TIMESTAMP | TO_TIMESTAMP | COUNT
a | 1              | 4            | 1
b | 1              | 1            | 1
b | 4              | 4            | 1
c | 2              | 2            | 1

write in.csv
v
c
a
---

pipetree timeline add in.csv warehouse/bronze/t --at 2
---
warehouse/bronze/t: nothing has changed

unchanged bronze.t

write in.csv
v
a
c
c
---

pipetree timeline add in.csv warehouse/bronze/t --at 2
---
error: the timeline has the snapshot 2 already, with other rows than in.csv
  help: to put the new rows in its place, use `pipetree timeline add --replace`
exit code 1

unchanged bronze.t

write in.csv
v
a
b
---

pipetree timeline add in.csv warehouse/bronze/t --at 2 --replace
---

query SELECT * FROM t
---
v | FROM_TIMESTAMP | TO_TIMESTAMP | COUNT
a | 1              | 4            | 1
b | 1              | 4            | 1
