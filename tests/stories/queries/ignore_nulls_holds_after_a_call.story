load
id,v
1,5
2,0
---

query SELECT id, last_value(nullif(v, 0) IGNORE NULLS) OVER (ORDER BY id) AS a, last_value(1 + nullif(v, 0) IGNORE NULLS) OVER (ORDER BY id) AS b FROM t
---
id | a | b
1  | 5 | 6
2  | 5 | 6
