system type: json, path: in.csv, changes: debezium
table business_key: [id], strategy: scd2

load
null
---
run 1, bronze.t: succeeded

load
{"op":"t","source":{"ts_ms":1740805200000,"lsn":5}}
---
run 2, bronze.t: rows_read 1, rows_written 1, unchanged 1

load
{"op":"c","after":{"id":1,"n":1},"source":{"ts_ms":1740801600000,"lsn":4}}
{"op":"c","after":{"id":2,"n":2},"source":{"ts_ms":1740808800000,"lsn":6}}
---
run 3, bronze.t: rows_read 2, rows_written 3, inserted 2, deleted 1
  note: schema: added: n (bigint)
  warning: drift

query SELECT id FROM t WHERE _is_current
---
id
2

table business_key: [id], strategy: scd2, source: { system: erp, derive: { n: n } }

load
{"op":"d","before":{"id":2},"source":{"ts_ms":1740812400000,"lsn":7}}
---
run 4, bronze.t: rows_read 1, rows_written 2, deleted 1

load
{"op":"t","source":{"ts_ms":1740816000000,"lsn":8}}
---
run 5, bronze.t: rows_read 1, rows_written 2, unchanged 1

query SELECT count(*) AS active FROM t WHERE _is_current
---
active
0
