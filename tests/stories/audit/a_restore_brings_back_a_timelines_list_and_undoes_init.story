# A restore brings back a timeline's list, and undoes --init.
table strategy: timeline

load
id,city,n
1,Oslo,5
2,Lima,5
3,Rome,5
---

load
id,city,n
1,Riga,5
3,Rome,5
4,Bern,5
---

load
id,city,n
1,Riga,5
2,Doha,5
3,Rome,5
4,Bern,5
---

apply --init
---

pipetree restore --to-run <run 2>
---

pipetree timeline timestamps warehouse/bronze/t --format json
---
TIMESTAMPS
run 1
run 2

query SELECT city, from_timestamp, to_timestamp FROM t
---
city | FROM_TIMESTAMP | TO_TIMESTAMP
Bern | run 2          | run 2
Lima | run 1          | run 1
Oslo | run 1          | run 1
Riga | run 2          | run 2
Rome | run 1          | run 2
