system type: json, path: in.csv, changes: debezium
table business_key: [id], strategy: scd2, source: { system: erp, derive: { notes: md5(notes) } }

load
{"op":"c","after":{"id":1,"v":1,"notes":"SECRET"},"source":{"table":"t","ts_ms":1740790800000,"lsn":1}}
---
run 1, bronze.t: rows_read 1, rows_written 1, inserted 1

load
{"op":"u","after":{"id":1,"v":2,"notes":"__debezium_unavailable_value"},"source":{"table":"t","ts_ms":1740794400000,"lsn":2}}
---
run 2, bronze.t: rows_read 1, rows_written 2, updated 1

query SELECT v, notes = md5('SECRET') AS is_right FROM t
---
v | is_right
1 | true
2 | true

gone SECRET

table business_key: [id], strategy: scd2, source: { system: erp, derive: { size: length(notes) } }

load
{"op":"u","after":{"id":1,"v":3,"notes":"__debezium_unavailable_value"},"source":{"table":"t","ts_ms":1740798000000,"lsn":3}}
---
run 3, bronze.t: failed
error: bronze.t: DataError: in.csv: source.derive.size: a row only says "as before" in a column that it is made of
  help: compute it in a `logic` table over this one; or make it of one column alone, and pin it: `columns: { size: string }`
Nothing was written.
exit code 1
