system type: csv, path: "in/*.csv"
table strategy: append

write in/sales_2025-03-01.csv
n
1
2
---

apply
---

write in/sales_2025-03-01.csv
n
1
5
---

apply
---
run 2, bronze.t: failed
error: bronze.t: SourceError: in/sales_2025-03-01.csv has changed since it was appended, so its rows would be there twice
  help: if it is a correction, put all earlier files back, set `path: "in/sales_{date}.csv"` and load the table anew from them with --init, after which --redo-from takes corrections in; if all its rows are new, give it another name
Nothing was written.
exit code 1

untouched bronze.t

system type: csv, path: "in/sales_{date}.csv"
apply --init
---

query SELECT n FROM t
---
n
1
5
