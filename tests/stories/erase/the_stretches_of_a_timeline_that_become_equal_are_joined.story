# The stretches of a timeline that become equal by an erasure are joined.
table strategy: timeline, timeline: { timestamp_column: day }

load
day,id,mail
1,42,zz-a
2,42,zz-b
3,42,zz-b
3,42,zz-c
4,42,zz-c
1,1,a
3,1,a
---

pipetree erase t --key id=42 --columns mail
---

query SELECT id, mail, from_timestamp, to_timestamp, "count" FROM t
---
id | mail | FROM_TIMESTAMP | TO_TIMESTAMP | COUNT
1  | a    | 1              | 1            | 1
1  | a    | 3              | 3            | 1
42 | NULL | 1              | 2            | 1
42 | NULL | 3              | 3            | 2
42 | NULL | 4              | 4            | 1

pipetree verify
---

apply
---
unchanged bronze.t

# A snapshot that has only the erased key still shows that the others were absent.
pipetree erase t --key id=42
---

load
day,id,mail
5,1,a
6,42,zz-d
7,1,a
---

query SELECT from_timestamp, to_timestamp FROM t WHERE from_timestamp > 4
---
FROM_TIMESTAMP | TO_TIMESTAMP
5              | 5
7              | 7

pipetree timeline add in.csv warehouse/bronze/t
---
error: warehouse/bronze/t has erased keys, and only its pipeline knows them
  help: load it with `pipetree apply`
exit code 1

gone zz
