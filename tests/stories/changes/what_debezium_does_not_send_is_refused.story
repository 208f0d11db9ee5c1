# Each of these changes nothing.
system type: json, path: in.csv, changes: debezium
table business_key: [id], strategy: scd2

load
{"op":"c","after":{"id":1,"v":"a"},"source":{"table":"t","ts_ms":1740805200000,"lsn":5}}
---
run 1, bronze.t: rows_read 1, rows_written 1, inserted 1

load
{"op":"m","source":{"table":"t","ts_ms":1740808800000,"lsn":6}}
---
run 2, bronze.t: failed
error: bronze.t: SourceError: in.csv: row 1: `changes: debezium` does not know the op `m`
  help: it knows r, c, u, d and t; have the others left out of the delivery
Nothing was written.
exit code 1

untouched bronze.t

# The envelope has been taken off.
load
{"id":1,"v":"b","__op":"u"}
---
run 3, bronze.t: failed
error: bronze.t: SourceError: in.csv: row 1: it is no Debezium event: it lacks `op` or `source`
  help: it needs the whole envelope, with `op`, `source`, `before` and `after`; deliver only a table's own topic, without the transformation ExtractNewRecordState
Nothing was written.
exit code 1

load
{"op":"d","source":{"table":"t","ts_ms":1740808800000,"lsn":6}}
---
run 4, bronze.t: failed
error: bronze.t: SourceError: in.csv: row 1: the event has no object `before`
  help: the source table needs a primary key or a replica identity, so that each event has its key
Nothing was written.
exit code 1

load
{"op":"u","after":{"id":1,"v":"b"},"source":{"table":"t","ts_ms":1740808800000,"lsn":6}}
{"op":"t","source":{"table":"other","ts_ms":1740812400000,"lsn":7}}
---
run 5, bronze.t: failed
error: bronze.t: SourceError: in.csv: row 2: the events are of two tables, other and t
  help: give each table files of its own; for PostgreSQL's partitions, set publish_via_partition_root on the publication
Nothing was written.
exit code 1

load
{"op":"u","after":{"id":1,"v":"b"},"source":{"ts_ms":1740823200000}}
---
run 6, bronze.t: failed, rows_read 1
error: bronze.t: DataError: in.csv has events without a sequence, so they have no place in the order
  without a sequence: id = 1
  help: have it delivered with each event; or set `order_by: time` under `merge`, with --rekey if the table has been loaded
Nothing was written.
exit code 1

# The database has been replaced, and its log has started anew.
load
{"op":"u","after":{"id":1,"v":"b"},"source":{"table":"t","ts_ms":1740819600000,"lsn":1}}
---
run 7, bronze.t: failed, rows_read 1
error: bronze.t: DataError: in.csv has events whose position in the log is out of step with their time, as when a database has been replaced
  id = 1, _log_position = 00000000/00000005, _op = c, _event_time = 2025-03-01T05:00:00Z
  help: to go by their time, set `order_by: time` under `merge`, with --rekey if the table has been loaded; if the positions are right, set `order_by: sequence`
Nothing was written.
exit code 1

untouched bronze.t

table business_key: [id], strategy: scd2, merge: { order_by: time }

apply
---
run 8, bronze.t: failed
error: bronze.t: ConfigError: the config has changed: order_by is time in the config and sequence in the table
  help: change it back, keep the rows under the new key with --rekey, or drop the rows and load the table anew with --init
Nothing was written.
exit code 1

apply --rekey
---
run 9, bronze.t: rows_read 1, rows_written 2, updated 1

query SELECT v FROM t WHERE _is_current
---
v
b
