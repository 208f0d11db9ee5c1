system type: csv, path: "in_{date}.csv"
table strategy: append

write in_2025-03-03.csv
n
3
---

apply
---

write in_2025-03-01.csv
n
1
---

apply
---

remove in_2025-03-01.csv
write in_2025-03-03.csv
n
30
---

apply --redo-from 2025-03-03
---
run 3, bronze.t: failed
error: bronze.t: SourceError: a redo from 2025-03-03 would undo extracts whose files are no longer there: in_2025-03-01.csv
  help: put the files back, or give up each of their dates with --skip-extract
Nothing was written.
exit code 1

apply --redo-from 2025-03-03 --skip-extract 2025-03-01
---

query SELECT n FROM t
---
n
30
