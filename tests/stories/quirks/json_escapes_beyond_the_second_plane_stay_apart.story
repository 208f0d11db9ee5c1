# JSON escapes beyond the second plane stay apart.
system type: json, path: in.json
table business_key: [id], strategy: scd1

load
[{"id": "\ud842\udfb7", "s": {"t": ["\udbff\udfff"]}}, {"id": "\ud802\udfb7"}, {"id": "\\ud842\\udfb7"}]
---

query SELECT id, s['t'][1] AS t FROM t
---
id           | t
\ud842\udfb7 | NULL
𐮷            | NULL
𠮷            | 􏿿
