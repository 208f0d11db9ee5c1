# A redo across --rekey leaves one unknown member.
system type: csv, path: 'in/{date}.csv'

table business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk, unknown_member: true

write in/2025-03-01.csv
id,part,v
1,1,a
---

write in/2025-03-02.csv
id,part,v
1,1,b
---

apply
---

table business_key: [id, part], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk, unknown_member: true

write in/2025-03-03.csv
id,part,v
1,1,c
---

apply --rekey
---

pipetree vacuum --retain 0s
---

apply --rekey --redo-from 2025-03-02
---
run 3, bronze.t: failed
error: bronze.t: TableError: vacuum has removed the table's state from before 2025-03-02; it has no later state to go back to either, up to its last date, 2025-03-03
  help: if all extracts are still there, `--select bronze.t --redo-from 2025-03-01` rebuilds the table from the first
Nothing was written.
exit code 1

untouched bronze.t

apply --rekey --redo-from 2025-03-01
---

query SELECT sk, v FROM t
---
sk | v
-1 | NULL
1  | a
2  | b
3  | c
