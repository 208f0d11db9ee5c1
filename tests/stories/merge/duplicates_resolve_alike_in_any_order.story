# Duplicates resolve alike in any order.
table business_key: [id], strategy: scd1, merge: { sequence_by: [seq], delete_when: "op = 'D'" }

load
id,v,seq,op
1,b,2,U
1,z,1,U
1,a,2,U
2,x,1,U
2,a,1,D
3,,1,U
3,k,1,U
,n,1,U
---
run 1, bronze.t: rows_read 8, rows_written 2, null_keys_dropped 1, duplicates_dropped 4, inserted 2, unchanged 1
  note: 4 duplicate row(s) dropped
  note: 1 NULL-key row(s) dropped
  note: conflict: rows tie and differ for id = 1, 2, 3; the greatest counts, and the others are quarantined; to see them: pipetree quarantine bronze.t --run <run 1>
  warning: conflict

query SELECT id, v FROM t
---
id | v
1  | b
3  | k

# The same rows, the other way round.
restart
table business_key: [id], strategy: scd1, merge: { sequence_by: [seq], delete_when: "op = 'D'" }

load
id,v,seq,op
3,k,1,U
3,,1,U
2,a,1,D
2,x,1,U
1,a,2,U
1,z,1,U
1,b,2,U
,n,1,U
---
run 1, bronze.t: rows_read 8, rows_written 2, null_keys_dropped 1, duplicates_dropped 4, inserted 2, unchanged 1
  note: 4 duplicate row(s) dropped
  note: 1 NULL-key row(s) dropped
  note: conflict: rows tie and differ for id = 1, 2, 3; the greatest counts, and the others are quarantined; to see them: pipetree quarantine bronze.t --run <run 1>
  warning: conflict

query SELECT id, v FROM t
---
id | v
1  | b
3  | k
