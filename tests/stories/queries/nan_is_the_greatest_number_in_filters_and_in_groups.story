# NaN is the greatest number in filters and in groups.
table business_key: [id], strategy: scd1

load
id,g,f
1,1,NaN
2,1,2.5
3,2,1.5
4,2,NaN
5,3,inf
---

query SELECT id FROM t WHERE f > CAST('inf' AS DOUBLE)
---
id
1
4

query SELECT g, min(f) AS least, max(f) AS greatest FROM t GROUP BY g
---
g | least    | greatest
1 | 2.5      | NaN
2 | 1.5      | NaN
3 | Infinity | Infinity

# The file's statistics now say that no value is above 2.5.
load
id,g,f
5,3,0.5
---

query SELECT id FROM t WHERE f > 5
---
id
1
4
