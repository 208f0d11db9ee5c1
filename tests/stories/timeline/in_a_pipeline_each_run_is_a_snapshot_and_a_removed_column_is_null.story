# In a pipeline each run is a snapshot and a removed column is NULL.
table strategy: timeline

load --as-of 2025-01-01
v,n
a,1
b,2
---

load --as-of 2025-01-02T00:00:00.25
v,n,w
a,1,
b,2.5,x
---

load --as-of 2025-01-03
v,n
a,1
b,2.5
---

query SELECT v, n, w, substr(CAST(from_timestamp AS VARCHAR), 9, 2) AS f, substr(CAST(to_timestamp AS VARCHAR), 9, 2) AS t
FROM t
---
v | n   | w    | f  | t
a | 1.0 | NULL | 01 | 03
b | 2.0 | NULL | 01 | 01
b | 2.5 | x    | 02 | 02
b | 2.5 | NULL | 03 | 03

query --as-of 2025-01-02T12:00:00 SELECT * FROM bronze.t
---
v | n   | w
a | 1.0 | NULL
b | 2.5 | x

pipetree timeline timestamps warehouse/bronze/t --format json
---
TIMESTAMPS
2025-01-01T00:00:00Z
2025-01-02T00:00:00.250Z
2025-01-03T00:00:00Z

pipetree verify
---
