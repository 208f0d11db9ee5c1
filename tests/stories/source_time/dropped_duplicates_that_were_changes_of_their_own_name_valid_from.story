# Dropped duplicates that were changes of their own get a note that names `valid_from`.
table business_key: [id], strategy: scd2, merge: { sequence_by: [at] }

load --as-of 2025-03-10
id,v,at
1,a,2025-03-01
1,b,2025-03-01
---
run 1, bronze.t as of 2025-03-10: rows_read 2, rows_written 1, duplicates_dropped 1, inserted 1
  note: 1 duplicate row(s) dropped
  note: conflict: rows tie and differ for id = 1; the greatest counts, and the others are quarantined; to see them: pipetree quarantine bronze.t --run <run 1>
  warning: conflict

load --as-of 2025-03-11
id,v,at
1,c,2025-03-02
1,d,2025-03-03
1,e,2025-03-04
1,e,2025-03-04
---
run 2, bronze.t as of 2025-03-11: rows_read 4, rows_written 2, duplicates_dropped 3, updated 1
  note: 3 duplicate row(s) dropped
  note: 2 of the duplicate(s) were earlier changes of their key; to keep each as a version, set merge.valid_from
