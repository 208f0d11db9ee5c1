remove pipeline.yaml
write t.csv
id,v,_change_type,_commit_version,_commit_timestamp
1,a,insert,1,2025-03-01 08:00:00
2,b,insert,1,2025-03-01 08:00:00
1,c,update_postimage,2,2025-03-02 08:00:00
1,a,update_preimage,2,2025-03-02 08:00:00
2,b,delete,3,2025-03-02 07:59:00
---

pipetree new t.csv
---
Wrote pipeline.yaml:
  bronze.t: 2 row(s), 2 column(s); scd2 with the key id
Read it, see the SQL with `pipetree plan`, and load with `pipetree apply`.

apply
---
run 1, bronze.t: rows_read 4, rows_written 4, inserted 2, updated 1, deleted 1, rows_filtered 1

query SELECT id, v FROM t WHERE _is_current
---
id | v
1  | c
