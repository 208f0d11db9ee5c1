# A delete has only its key, and must not be filtered out for that.
system type: json, path: in.csv, changes: debezium
table business_key: [id], strategy: scd1, source: { system: erp, where: "plan = 'pro'" }

load
{"op":"c","after":{"id":1,"plan":"pro","notes":"n1"},"source":{"table":"t","ts_ms":1740790800000,"lsn":1}}
{"op":"c","after":{"id":2,"plan":"pro","notes":"n2"},"source":{"table":"t","ts_ms":1740794400000,"lsn":2}}
{"op":"c","after":{"id":3,"plan":"free","notes":"n3"},"source":{"table":"t","ts_ms":1740798000000,"lsn":3}}
---
run 1, bronze.t: rows_read 2, rows_written 2, inserted 2, rows_filtered 1

load
{"op":"d","before":{"id":1,"plan":""},"source":{"ts_ms":1740801600000,"lsn":4}}
---
run 2, bronze.t: rows_read 1, rows_written 1, deleted 1

query SELECT id FROM t WHERE NOT _is_deleted
---
id
2

# The row before this one is among those that were left out.
load
{"op":"u","after":{"id":3,"plan":"pro","notes":"__debezium_unavailable_value"},"source":{"ts_ms":1740805200000,"lsn":5}}
---
run 3, bronze.t: failed
error: bronze.t: ConfigError: in.csv: a row may say "as before" in notes, and source.where may have left out the row before it for its plan
  help: filter in a `logic` table over this one, and load this one anew without `where`, with --init or --redo-from
Nothing was written.
exit code 1

table business_key: [id], strategy: scd1, checks: { short: { expect: length(notes) < 9 } }

load
{"op":"u","after":{"id":2,"plan":"team","notes":"__debezium_unavailable_value"},"source":{"ts_ms":1740808800000,"lsn":6}}
---
run 4, bronze.t: rows_read 1, rows_written 1, updated 1
  note: schema: added: the audit column _carried
  warning: drift

query SELECT plan, notes, _carried FROM t WHERE id = 2
---
plan | notes | _carried
team | n2    | notes

# A whole delete of a row that was left out does not bring its values in.
restart
system type: json, path: in.csv, changes: debezium
table business_key: [id], strategy: scd2, source: { system: erp, where: "plan = 'pro'" }

load
{"op":"d","before":{"id":3,"plan":"free","notes":"SECRET"},"source":{"ts_ms":1740798000000,"lsn":3}}
---

gone SECRET
