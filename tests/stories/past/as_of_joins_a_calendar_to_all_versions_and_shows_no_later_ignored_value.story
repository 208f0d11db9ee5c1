# Under --as-of a calendar is joined to all versions, and an ignored column has no later value.
system type: csv, path: 'in/{date}.csv'

table business_key: [id], strategy: scd2, merge: { ignore_columns: [n], first_valid_from: 1900-01-01 }

write in/2025-03-01.csv
id,v,n
1,a,10
---

write in/2025-03-02.csv
id,v,n
1,b,20
---

write in/2025-03-03.csv
id,v,n
1,b,30
---

apply
---

query --as-of 2025-03-03 SELECT day, v FROM (VALUES (DATE '2025-03-01'), (DATE '2025-03-02')) AS days (day)
JOIN t ON _valid_from <= day AND (_valid_to IS NULL OR day < _valid_to)
---
day        | v
2025-03-01 | a
2025-03-02 | b

pipetree query 'SELECT n FROM t' --as-of 2025-03-02
---
error: bronze.t: it has later values than those of 2025-03-02 in the ignored column(s) n
  help: leave those columns out of the query; or add --after-run <run 1+>, for what was known after that run
exit code 1

query --as-of 2025-03-02 SELECT v FROM t
---
v
b
