# The change guard counts keys and not events.
table business_key: [id], strategy: scd2, merge: { valid_from: at, delete_when: "op = 'D'", max_changed_ratio: 0.5 }

load
id,v,op,at
1,a,I,2025-03-01
2,a,I,2025-03-01
---

load
id,v,op,at
1,b,U,2025-03-02
1,c,U,2025-03-03
1,d,U,2025-03-04
---
run 2, bronze.t: rows_read 3, rows_written 4, updated 3

load
id,v,op,at
1,e,U,2025-03-05
2,e,U,2025-03-05
---
run 3, bronze.t: failed, rows_read 2
error: bronze.t: ChangeGuardError: 2 of 2 active keys are changed in in.csv, more than 0.5
  among the changes: id = 1, 2
  help: check whether the export's format has slipped; if the changes are real, raise merge.max_changed_ratio
Nothing was written.
exit code 1

unchanged bronze.t
