table business_key: [id], strategy: scd2, surrogate_key: sk, merge: { snapshot: true }

load --as-of 2025-03-01
id,city
1,Oslo
---

load --as-of 2025-03-02
id,city
1,Wien
---

pipetree restore --to-run <run 1>
---

query SELECT id, city, _retracted_by FROM retracted(t)
---
id | city | _retracted_by
1  | Oslo | run 3
1  | Wien | run 3

pipetree restore --to-run <run 2>
---

query SELECT id, city FROM retracted(t)
---
(no rows)

# A key that only an undone run had is not unknown.
load --as-of 2025-03-03
id,city
1,Wien
9,Bern
---

pipetree restore --to-run <run 2>
---

pipetree explain t --key id=9 --run <run 2>
---
bronze.t, id = 9, on 2025-03-02: absent (run <run 2>)
  source  the run read in.csv
  lacks   the steps of that run, as in.csv has changed since that run: it no longer has the recorded hash
  table   had the key until a correction took it out; `pipetree history` has its retracted rows

# An scd1 table keeps none, which is not the same as having had no correction.
restart

table business_key: [id], strategy: scd1

load
id,city
1,Oslo
---

query SELECT count(*) FROM retracted(t)
---
error: bronze.t: only an scd2 table or a timeline keeps retracted rows
  help: `pipetree query --after-run ID` shows what this table had before a correction, until `vacuum`
exit code 1
