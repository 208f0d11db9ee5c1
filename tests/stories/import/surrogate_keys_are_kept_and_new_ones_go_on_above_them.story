# Surrogate keys are kept and new ones go on above them.
table business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk, unknown_member: true

write old.csv
sk,id,v,_valid_from,_valid_to
5,1,a,2025-03-01,
5,2,a,2025-03-01,
---

pipetree import t old.csv
---
bronze.t: failed
Run <run 1>: 1 failed (bronze.t).
error: bronze.t: DataError: old.csv has surrogate keys that do not name one version each
  sk = 5, _rows = 2
  help: correct them in the export, or leave the column out of it to get new keys
Nothing was written.
exit code 1

write old.csv
sk,id,v,_valid_from,_valid_to
h1,1,a,2025-03-01,
---

pipetree import t old.csv
---
bronze.t: failed
Run <run 2>: 1 failed (bronze.t).
error: bronze.t: SchemaError: old.csv: its column sk is a string, and a surrogate_key is a whole number
  help: give `surrogate_key` another name, which keeps this column as an ordinary one
Nothing was written.
exit code 1

write old.csv
sk,id,v,_valid_from,_valid_to
-1,-1,Unknown,2025-03-01,
---

pipetree import t old.csv
---
bronze.t: failed
Run <run 3>: 1 failed (bronze.t).
error: bronze.t: DataError: old.csv has rows with the unknown member's key, and with values that it would lose
  id = -1
  help: leave them out of the export, or remove `unknown_member` to keep them as ordinary rows
Nothing was written.
exit code 1

write old.csv
sk,id,v,_valid_from,_valid_to
40,1,a,2025-03-02,2025-03-03
7,1,b,2025-03-03,
-1,-1,,2025-03-09,
---

pipetree import t old.csv
---

load
id,v
1,b
2,a
---

query SELECT sk, id FROM t
---
sk | id
-1 | -1
7  | 1
40 | 1
41 | 2

query --as-of 2025-03-02 SELECT sk FROM t
---
sk
-1
40

write old.csv
id,v,_valid_from,_valid_to
2,a,2025-03-01,
1,b,2025-03-02,
1,a,2025-03-01,2025-03-02
---

pipetree import t old.csv --init
---

query SELECT sk, id, v FROM t
---
sk | id | v
-1 | -1 | NULL
42 | 1  | a
43 | 1  | b
44 | 2  | a

pipetree verify
---
