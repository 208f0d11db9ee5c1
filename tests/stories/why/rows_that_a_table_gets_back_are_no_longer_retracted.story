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
