system type: csv, path: "in/**/*.csv"
table strategy: append

write in/batch_1/a.csv
n
1
---

apply
---

remove in/batch_1/a.csv
write in/batch_2/a.csv
n
1
---

apply
---

remove in/batch_2/a.csv
write in/new/b.csv
n
1
---

apply
---

query SELECT count(*) AS n FROM t
---
n
3

# Under the same name in another folder, it may be either.
remove in/new/b.csv
write in/archive/b.csv
n
1
---

apply
---
run 4, bronze.t: failed
error: bronze.t: SourceError: in/archive/b.csv has the name and the bytes of in/new/b.csv, which has been loaded and is gone
  help: if it has only been moved, list it or its folder under the system's `ignore_files`; if its rows are new, give it another name
Nothing was written.
exit code 1

system type: csv, path: "in/**/*.csv", ignore_files: [archive]
write in/new/c.csv
n
1
---

apply
---

query SELECT count(*) AS n FROM t
---
n
4
