# A delete has only its key, and must not be filtered out for that.
system type: json, path: in.csv, changes: debezium
table business_key: [id], strategy: scd1, source: { system: erp, where: "plan = 'pro'" }, checks: { short: { expect: length(notes) < 9 } }

load
{"op":"c","after":{"id":1,"plan":"pro","notes":"n1"},"source":{"table":"t","ts_ms":1740790800000,"lsn":1}}
{"op":"c","after":{"id":2,"plan":"pro","notes":"n2"},"source":{"table":"t","ts_ms":1740794400000,"lsn":2}}
{"op":"c","after":{"id":3,"plan":"free","notes":"n3"},"source":{"table":"t","ts_ms":1740798000000,"lsn":3}}
---
run 1, bronze.t: rows_read 2, rows_written 2, inserted 2, rows_filtered 1

load
{"op":"d","before":{"id":1,"plan":""},"source":{"table":"t","ts_ms":1740801600000,"lsn":4}}
{"op":"u","after":{"id":2,"plan":"pro","notes":"__debezium_unavailable_value"},"source":{"table":"t","ts_ms":1740805200000,"lsn":5}}
---
run 2, bronze.t: rows_read 2, rows_written 2, deleted 1, unchanged 1

query SELECT id, notes, _carried, _is_deleted FROM t
---
id | notes | _carried | _is_deleted
1  | n1    | NULL     | true
2  | n2    | notes    | false

load
{"op":"u","after":{"id":2,"plan":"__debezium_unavailable_value","notes":"n4"},"source":{"table":"t","ts_ms":1740808800000,"lsn":6}}
---
run 3, bronze.t: failed
error: bronze.t: ConfigError: in.csv: source.where reads plan, in which a row may only say "as before"
  help: filter in a `logic` table over this one; or, if each row has that value, list only the other columns under `partial_updates`
Nothing was written.
exit code 1
