# A feed refuses versions that were never valid and would come to life.
table business_key: [id], strategy: scd2, merge: { valid_from: at, ignore_columns: [at] }

write old.csv
id,v,at,until
1,a,2025-03-01,
1,x,2025-03-03,2025-03-03
---

pipetree import t old.csv --valid-from at --valid-to until
---
bronze.t: failed
Run <run 1>: 1 failed (bronze.t).
error: bronze.t: DataError: old.csv has versions that were never valid, and that a change feed would make valid
  id = 1, _valid_from = 2025-03-03T00:00:00Z, _valid_to = 2025-03-03T00:00:00Z
  help: leave them out of the export, or give each the end that it should have
Nothing was written.
exit code 1

write old.csv
id,v,at,until
1,a,2025-03-01,
1,a,2025-03-03,2025-03-03
1,a,2025-03-03,2025-03-03
---

pipetree import t old.csv --valid-from at --valid-to until
---
bronze.t: failed
Run <run 2>: 1 failed (bronze.t).
error: bronze.t: DataError: old.csv has versions that were never valid, and that a change feed would make valid
  id = 1, _valid_from = 2025-03-03T00:00:00Z, _valid_to = 2025-03-03T00:00:00Z
  id = 1, _valid_from = 2025-03-03T00:00:00Z, _valid_to = 2025-03-03T00:00:00Z
  help: leave them out of the export, or give each the end that it should have
Nothing was written.
exit code 1

write old.csv
id,v,at,until
1,a,2025-03-01,
1,a,2025-03-03,2025-03-03
---

pipetree import t old.csv --valid-from at --valid-to until
---

load
id,v,at
1,b,2025-03-02
---

query SELECT v, _valid_from, _valid_to FROM t
---
v | _valid_from          | _valid_to
a | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
a | 2025-03-03T00:00:00Z | NULL
b | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
