system type: json, path: in.csv, changes: debezium
table business_key: [k], strategy: scd2, source: { system: erp, derive: { k: lower(m) }, where: v <> 'x' }

load
{"op":"c","after":{"m":"A","v":"a","long":"text"},"source":{"ts_ms":1740790800000,"lsn":1}}
{"op":"c","after":{"m":"B","v":"a","long":"text"},"source":{"ts_ms":1740794400000,"lsn":2}}
{"op":"c","after":{"m":"C","v":"a","long":"text"},"source":{"ts_ms":1740798000000,"lsn":3}}
{"op":"c","after":{"m":"D","v":"a","long":"text"},"source":{"ts_ms":1740801600000,"lsn":4}}
---

# A changes its key, B only the spelling, C leaves the filter, and D stays in it.
load
{"op":"u","before":{"m":"A","v":"a","long":"text"},"after":{"m":"E","v":"a","long":"__debezium_unavailable_value"},"source":{"ts_ms":1740805200000,"lsn":5}}
{"op":"u","before":{"m":"B","v":"a","long":"text"},"after":{"m":"b","v":"a","long":"__debezium_unavailable_value"},"source":{"ts_ms":1740808800000,"lsn":6}}
{"op":"u","before":{"m":"C","v":"a","long":"text"},"after":{"m":"C","v":"x","long":"text"},"source":{"ts_ms":1740812400000,"lsn":7}}
{"op":"u","before":{"m":"D","v":"a","long":"text"},"after":{"m":"D","v":"b","long":"text"},"source":{"ts_ms":1740816000000,"lsn":8}}
---

query SELECT k, v, long FROM t WHERE _is_current
---
k | v | long
b | a | text
d | b | text
e | a | text

restart
system type: json, path: in.csv, changes: debezium
table business_key: [id, m], strategy: scd1, merge: { delete_mode: hard }

load
{"op":"c","after":{"id":1,"m":null},"source":{"ts_ms":1740790800000,"lsn":1}}
{"op":"c","after":{"id":0,"m":"z"},"source":{"ts_ms":1740794400000,"lsn":2}}
---

load
{"op":"u","before":{"id":1,"m":null},"after":{"id":1,"m":"B"},"source":{"ts_ms":1740798000000,"lsn":3}}
{"op":"d","before":{"id":0,"m":"z"},"source":{"ts_ms":1740801600000,"lsn":4}}
---

# A real zero's delete may come again.
load
{"op":"d","before":{"id":0,"m":"z"},"source":{"ts_ms":1740801600000,"lsn":4}}
---

query SELECT id, m FROM t
---
id | m
1  | B
