system type: csv, path: in.csv, changes: delta
table business_key: [id], strategy: scd2, source: { system: erp, where: v <> 'x' }

load
id,v,_change_type,_commit_version,_commit_timestamp
1,a,insert,1,2025-03-01
2,a,insert,1,2025-03-01
3,a,insert,1,2025-03-01
---
run 1, bronze.t: rows_read 3, rows_written 3, inserted 3

# 1 becomes 10, and 2 leaves the filter. The image after 3's update comes only in the next file.
load
id,v,_change_type,_commit_version,_commit_timestamp
1,a,update_preimage,2,2025-03-02
10,a,update_postimage,2,2025-03-02
2,a,update_preimage,2,2025-03-02
2,x,update_postimage,2,2025-03-02
3,a,update_preimage,2,2025-03-02
---
run 2, bronze.t: rows_read 4, rows_written 7, inserted 1, deleted 3, rows_filtered 1

load
id,v,_change_type,_commit_version,_commit_timestamp
3,b,update_postimage,2,2025-03-02
---
run 3, bronze.t: rows_read 1, rows_written 2, late 1

query SELECT id, v FROM t WHERE _is_current
---
id | v
10 | a
3  | b

restart
system type: json, path: in.csv, changes: debezium
table business_key: [mail], strategy: scd1

load
{"op":"c","after":{"id":1,"mail":"a"},"source":{"ts_ms":1740790800000,"lsn":1}}
{"op":"u","before":{"id":1,"mail":"a"},"after":{"id":1,"mail":"b"},"source":{"ts_ms":1740794400000,"lsn":2}}
{"op":"u","before":{"id":1,"mail":"b"},"after":{"id":1,"mail":"b"},"source":{"ts_ms":1740798000000,"lsn":3}}
---
run 1, bronze.t: rows_read 4, rows_written 1, duplicates_dropped 2, inserted 1, unchanged 1
  note: 2 duplicate row(s) dropped

query SELECT mail FROM t WHERE NOT _is_deleted
---
mail
b

# This delete has only the source's own key.
load
{"op":"d","before":{"id":1,"mail":""},"source":{"ts_ms":1740801600000,"lsn":4}}
---
run 2, bronze.t: failed, rows_read 1
error: bronze.t: DataError: in.csv has deletes that seem to lack their key or their order, so the rows that they mean would stay
  mail = 
  help: use the source's primary key as business_key, and the event's own time and order; or have deletes delivered whole, as with REPLICA IDENTITY FULL; if they are meant as they are, leave their keys out with source.where
Nothing was written.
exit code 1

untouched bronze.t
