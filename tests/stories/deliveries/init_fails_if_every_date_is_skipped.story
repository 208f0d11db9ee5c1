system type: csv, path: "in_{date}.csv"
table business_key: [id], strategy: scd2, merge: { snapshot: true }

write in_2025-03-01.csv
id,city
1,Oslo
---

apply
---

write in_2025-03-01.csv
id,city
1,Lima
---

apply --skip-extract 2025-03-01
---

apply --init
---
run 3, bronze.t: failed
error: bronze.t: SourceError: --init has nothing to load, as the table skips 2025-03-01
  help: deliver another extract; or first take that one in, with `--redo-from 2025-03-01`
Nothing was written.
exit code 1

untouched bronze.t

apply --redo-from 2025-03-01
---

apply --init
---

query SELECT city FROM t
---
city
Lima
