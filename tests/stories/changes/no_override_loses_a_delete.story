system type: json, path: in.csv, changes: debezium
table business_key: [id], strategy: scd1, merge: { delete_when: gone }

load
{"op":"c","after":{"id":0,"gone":false},"source":{"ts_ms":1740787200000,"lsn":0}}
{"op":"c","after":{"id":1,"gone":false},"source":{"ts_ms":1740790800000,"lsn":1}}
{"op":"c","after":{"id":2,"gone":false},"source":{"ts_ms":1740794400000,"lsn":2}}
---
run 1, bronze.t: rows_read 3, rows_written 3, inserted 3

load
{"op":"d","before":{"id":0},"source":{"ts_ms":1740798000000,"lsn":3}}
{"op":"u","after":{"id":1,"gone":true},"source":{"ts_ms":1740801600000,"lsn":4}}
---
run 2, bronze.t: rows_read 2, rows_written 2, deleted 2

query SELECT id FROM t WHERE NOT _is_deleted
---
id
2

restart
system type: json, path: in.csv, changes: debezium
table business_key: [id], strategy: scd2, merge: { valid_from: at, order_by: time }

load
{"op":"c","after":{"id":1,"at":"2025-03-01T00:00:00Z"},"source":{"ts_ms":1740790800000,"lsn":1}}
---
run 1, bronze.t: rows_read 1, rows_written 1, inserted 1

load
{"op":"d","before":{"id":1,"at":"1970-01-01T00:00:00.000000Z"},"source":{"ts_ms":1740794400000,"lsn":2}}
---
run 2, bronze.t: failed, rows_read 1
error: bronze.t: DataError: in.csv has deletes that seem to lack their key or their order, so the rows that they mean would stay
  id = 1, at = 1970-01-01T00:00:00.000000Z
  help: use the source's primary key as business_key, and the event's own time and order; or have deletes delivered whole, as with REPLICA IDENTITY FULL; if they are meant as they are, leave their keys out with source.where
Nothing was written.
exit code 1

untouched bronze.t
