# An existing table is replaced only with --init, and can be had back.
table business_key: [id], strategy: scd2, merge: { snapshot: true }

load
id,v
7,x
---

write old.csv
id,v,_valid_from,_valid_to
1,a,2025-03-01,
---

pipetree import t old.csv
---
bronze.t: failed
Run <run 2>: 1 failed (bronze.t).
error: bronze.t: TableError: it exists already, with 1 row(s)
  help: an import creates a table; to replace this one with the file's history, add --init
Nothing was written.
exit code 1

unchanged bronze.t

write old.csv
id,v,_valid_from,_valid_to
1,a,2025-03-01,
---

pipetree import t old.csv --init
---
bronze.t as of 2025-03-01: succeeded, 1 read: 1 version(s) imported, 0 of them deleted
  init: 1 row(s) were replaced; to get them back: pipetree restore --select bronze.t --to-run <run 1>
Run <run 3>: 1 succeeded.

query SELECT id FROM t
---
id
1

pipetree restore --to-run <run 1>
---

query SELECT id FROM t
---
id
7
