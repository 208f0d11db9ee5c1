# `header` replaces one that repeats a name.
table business_key: [id], strategy: scd1

load
id,v,v
1,a,b
---
run 1, bronze.t: failed
error: bronze.t: SourceError: in.csv: two columns, `v` and `v`, have the same name
  help: letter case does not count, and `rename:` may have joined them; give one another name, or exclude it. A CSV file or a sheet gets new names from `header: [a, b]` with `skip_rows: 1`
Nothing was written.
exit code 1

system type: csv, path: in.csv, header: [id, v, w], skip_rows: 1

apply
---

query SELECT id, v, w FROM t
---
id | v | w
1  | a | b
