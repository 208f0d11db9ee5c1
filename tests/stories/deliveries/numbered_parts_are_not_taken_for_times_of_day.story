system type: csv, path: "e_{date}.csv"
table strategy: replace

write e_20250102_1001.csv
n
1
---

write e_20250102_1002.csv
n
2
---

apply
---
run 1, bronze.t: failed
error: bronze.t: SourceError: e_20250102_1001.csv and e_20250102_1002.csv look like numbered parts, and not like two times of day
  help: parts need a `*`, as in {date}_*.csv, and --init if one has been loaded as a time; if they are times, put a T before each, as in 20260131T1001
Nothing was written.
exit code 1

system type: csv, path: "e_{date}_*.csv"
apply
---

query SELECT n FROM t
---
n
1
2

# With a T they are times, and so are two minutes that do not begin the day.
restart
system type: csv, path: "e_{date}.csv"
table strategy: replace

write e_20250102T1001.csv
n
1
---

write e_20250102T1002.csv
n
2
---

write e_20250103_0959.csv
n
3
---

write e_20250103_1000.csv
n
4
---

write e_20250103_1001.csv
n
5
---

apply
---

query SELECT n FROM t
---
n
5
