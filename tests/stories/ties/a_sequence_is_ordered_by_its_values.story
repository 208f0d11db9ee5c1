system type: json, path: in.json
table business_key: [id], strategy: scd1, merge: { sequence_by: [at, seq] }

load
{"id": 1, "v": "first", "at": "2025-03-01T10:00:00+02:00", "seq": "9"}
{"id": 1, "v": "second", "at": "2025-03-01T08:00:00Z", "seq": "10"}
---

columns
---
id (bigint), v (string), at (timestamptz), seq (bigint)

query SELECT v FROM t
---
v
second

# A position in PostgreSQL's log stays text.
restart
table business_key: [id], strategy: scd1, merge: { sequence_by: [lsn] }

load
id,v,lsn
1,first,0/FF3A10
2,first,9/0
2,second,10/0
---

load
id,v,lsn
1,second,0/1002B48
2,late,A/0
---

query SELECT id, v, lsn FROM t
---
id | v      | lsn
1  | second | 0/1002B48
2  | second | 10/0
