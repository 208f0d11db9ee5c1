system type: csv, path: in
table strategy: append

write in/a.csv
n
1
1
---

apply
---

apply
---
run 2, bronze.t: succeeded
  note: no new file; in/a.csv has been loaded already

untouched bronze.t

write in/a.csv
n
1
1
2
---

write in/b.csv
n
3
---

apply
---
run 3, bronze.t: rows_read 2, rows_written 2, inserted 2
  note: in/a.csv has grown, and only its new rows are read

query SELECT n FROM t
---
n
1
1
2
3

# A restore forgets the files of the loads that it undoes.
pipetree restore --to-run <run 1>
---

apply
---

query SELECT n FROM t
---
n
1
1
2
3

# A path that is written over has the next delivery.
write in/b.csv
n
4
---

apply
---

query SELECT sum(n) AS n FROM t
---
n
11

table source: { system: erp, append_repeats: true }, strategy: append
apply
---

query SELECT sum(n) AS n FROM t
---
n
19
