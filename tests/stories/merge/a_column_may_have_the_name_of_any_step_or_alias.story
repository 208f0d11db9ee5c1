# A column may have the name of any step or alias.
table business_key: [stored, delivered], strategy: scd1, unknown_member: true, surrogate_key: sk,
      merge: { snapshot: true, sequence_by: [late], snapshot_scope: [missing] }

load
stored,delivered,late,missing,batch,run,source,target,changes,leaving,keyed,repeated,fresh,successor,snapshots,timestamps,remains,stretches,removed,added,_row_id
1,1,5,1,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x
2,2,5,1,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x
3,3,5,1,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x
---

load
stored,delivered,late,missing,batch,run,source,target,changes,leaving,keyed,repeated,fresh,successor,snapshots,timestamps,remains,stretches,removed,added,_row_id
1,1,6,1,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x
1,1,2,1,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x
2,2,4,1,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x
---
run 2, bronze.t: rows_read 3, rows_written 2, duplicates_dropped 1, updated 1, deleted 1, snapshot_deleted 1, late 1
  note: 1 duplicate row(s) dropped
  note: snapshot: 1 key(s) not in the source were deleted

pipetree verify
---

# The same on scd2.
restart
table business_key: [stored, delivered], strategy: scd2, unknown_member: true, surrogate_key: sk,
      merge: { snapshot: true, sequence_by: [late], snapshot_scope: [missing] }

load
stored,delivered,late,missing,batch,run,source,target,changes,leaving,keyed,repeated,fresh,successor,snapshots,timestamps,remains,stretches,removed,added,_row_id
1,1,5,1,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x
2,2,5,1,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x
3,3,5,1,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x
---

load
stored,delivered,late,missing,batch,run,source,target,changes,leaving,keyed,repeated,fresh,successor,snapshots,timestamps,remains,stretches,removed,added,_row_id
1,1,6,1,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x
1,1,2,1,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x
2,2,4,1,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x
---
run 2, bronze.t: rows_read 3, rows_written 4, duplicates_dropped 1, updated 1, deleted 1, snapshot_deleted 1, late 1
  note: 1 duplicate row(s) dropped
  note: snapshot: 1 key(s) not in the source were deleted

pipetree verify
---

# The same on a timeline.
restart
table business_key: [stored, delivered], strategy: timeline

load
stored,delivered,late,missing,batch,run,source,target,changes,leaving,keyed,repeated,fresh,successor,snapshots,timestamps,remains,stretches,removed,added,_row_id
1,1,5,1,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x
2,2,5,1,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x
3,3,5,1,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x
---

load
stored,delivered,late,missing,batch,run,source,target,changes,leaving,keyed,repeated,fresh,successor,snapshots,timestamps,remains,stretches,removed,added,_row_id
1,1,6,1,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x
1,1,2,1,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x
2,2,4,1,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x
---
run 2, bronze.t: rows_read 3, rows_written 6, inserted 3, deleted 3

pipetree verify
---
