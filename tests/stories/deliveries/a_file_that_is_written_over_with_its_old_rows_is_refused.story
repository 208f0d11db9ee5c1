system type: json, path: in.json
table strategy: append

load
[{"n": 1}]
---

load
[{"n": 2}, {"n": 3}]
---

load
[{"n": 2}, {"n": 3}, {"n": 4}]
---
run 3, bronze.t: failed
error: bronze.t: SourceError: in.json has been written over, and has 2 row(s) again that run <run 2> has appended
  help: if it takes the place of that delivery, `pipetree restore` the table to the run before, or run with --init if there is none; if each delivery has all rows so far, use `strategy: replace`; if its rows are new all the same, set `append_repeats: true` under `source`
Nothing was written.
exit code 1

untouched bronze.t

pipetree restore --to-run <run 1>
---

apply
---

query SELECT n FROM t
---
n
1
2
3
4
