# The new log's positions are below those of a truncate or a delete that no row shows.
system type: json, path: in.csv, changes: debezium
table business_key: [id], strategy: scd2

load
{"op":"t","source":{"ts_ms":1740790800000,"lsn":9000}}
{"op":"c","after":{"id":1},"source":{"ts_ms":1740794400000,"lsn":9001}}
---
run 1, bronze.t: rows_read 2, rows_written 2, inserted 1, unchanged 1

load
{"op":"r","after":{"id":2},"source":{"ts_ms":1741039200000,"lsn":10}}
---
run 2, bronze.t: failed, rows_read 1
error: bronze.t: DataError: in.csv has events whose position in the log is out of step with their time, as when a database has been replaced
  id = 2, _log_position = 00000000/0000000A, _op = r, _event_time = 2025-03-03T22:00:00Z
  help: to go by their time, set `order_by: time` under `merge`, with --rekey if the table has been loaded; if the positions are right, set `order_by: sequence`
Nothing was written.
exit code 1

load
{"op":"t","source":{"ts_ms":1741039200000,"lsn":10}}
---
run 3, bronze.t: failed, rows_read 1
error: bronze.t: DataError: in.csv has events whose position in the log is out of step with their time, as when a database has been replaced
  id = 1, _log_position = 00000000/00002329, _op = c, _event_time = 2025-03-01T02:00:00Z
  id = NULL, _log_position = 00000000/0000000A, _op = t, _event_time = 2025-03-03T22:00:00Z
  id = NULL, _log_position = 00000000/00002328, _op = t, _event_time = 2025-03-01T01:00:00Z
  id = NULL, _log_position = 00000000/00002328, _op = t, _event_time = 2025-03-01T01:00:00Z
  help: to go by their time, set `order_by: time` under `merge`, with --rekey if the table has been loaded; if the positions are right, set `order_by: sequence`
Nothing was written.
exit code 1

restart
system type: json, path: in.csv, changes: debezium
table business_key: [id], strategy: scd1, merge: { delete_mode: hard }

load
{"op":"t","source":{"ts_ms":1740790800000,"lsn":9000}}
{"op":"c","after":{"id":1},"source":{"ts_ms":1740794400000,"lsn":9001}}
---
run 1, bronze.t: rows_read 2, rows_written 1, inserted 1, unchanged 1

load
{"op":"r","after":{"id":2},"source":{"ts_ms":1741039200000,"lsn":10}}
---
run 2, bronze.t: failed, rows_read 1
error: bronze.t: DataError: in.csv has events whose position in the log is out of step with their time, as when a database has been replaced
  id = 2, _log_position = 00000000/0000000A, _event_time = 2025-03-03T22:00:00Z, _op = r
  help: to go by their time, set `order_by: time` under `merge`, with --rekey if the table has been loaded; if the positions are right, set `order_by: sequence`
Nothing was written.
exit code 1

load
{"op":"t","source":{"ts_ms":1741039200000,"lsn":10}}
---
run 3, bronze.t: failed, rows_read 1
error: bronze.t: DataError: in.csv has events whose position in the log is out of step with their time, as when a database has been replaced
  id = 1, _log_position = 00000000/00002329, _event_time = 2025-03-01T02:00:00Z, _op = c
  id = NULL, _log_position = 00000000/0000000A, _event_time = 2025-03-03T22:00:00Z, _op = t
  id = NULL, _log_position = 00000000/00002328, _event_time = 2025-03-01T01:00:00Z, _op = NULL
  id = NULL, _log_position = 00000000/00002328, _event_time = 2025-03-01T01:00:00Z, _op = NULL
  help: to go by their time, set `order_by: time` under `merge`, with --rekey if the table has been loaded; if the positions are right, set `order_by: sequence`
Nothing was written.
exit code 1

restart
system type: json, path: in.csv, changes: debezium
table business_key: [id], strategy: scd1, merge: { delete_mode: hard }

load
{"op":"c","after":{"id":1},"source":{"ts_ms":1740790800000,"lsn":9000}}
{"op":"d","before":{"id":1},"source":{"ts_ms":1740794400000,"lsn":9001}}
---
run 1, bronze.t: rows_read 2, duplicates_dropped 1, unchanged 1
  note: 1 duplicate row(s) dropped

load
{"op":"c","after":{"id":1},"source":{"ts_ms":1741039200000,"lsn":10}}
---
run 2, bronze.t: failed, rows_read 1
error: bronze.t: DataError: in.csv has events whose position in the log is out of step with their time, as when a database has been replaced
  id = 1, _log_position = 00000000/00002329, _event_time = 2025-03-01T02:00:00Z, _op = NULL
  help: to go by their time, set `order_by: time` under `merge`, with --rekey if the table has been loaded; if the positions are right, set `order_by: sequence`
Nothing was written.
exit code 1
