# An export that changes most rows is refused.
table business_key: [id], strategy: scd2, merge: { max_changed_ratio: 0.5 }

load
id,v
1,a
2,b
3,c
4,d
---

load
id,v
1,A
2,B
3,C
---
run 2, bronze.t: failed, rows_read 3
error: bronze.t: ChangeGuardError: 3 of 4 active keys are changed in in.csv, more than 0.5
  among the changes: id = 1, 2, 3
  help: check whether the export's format has slipped; if the changes are real, raise merge.max_changed_ratio
Nothing was written.
exit code 1

unchanged bronze.t

load
id,v
1,A
2,B
5,e
---
run 3, bronze.t: rows_read 3, rows_written 5, inserted 1, updated 2
