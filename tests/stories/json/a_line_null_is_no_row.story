# Kafka has such a tombstone after each delete.
system type: json, path: in.json
table strategy: append

load
null
{"id": 1}
null
{"id": 2}
null
---
run 1, bronze.t: rows_read 2, rows_written 2, inserted 2

query SELECT id FROM t
---
id
1
2
