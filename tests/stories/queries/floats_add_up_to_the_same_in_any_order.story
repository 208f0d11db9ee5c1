# Floats add up to the same value in any order of the rows.
table strategy: replace

load
g,x
a,0.1
a,0.2
a,0.3
b,0.3
b,0.2
b,0.1
c,1e100
c,1
c,-1e100
---

query SELECT g, sum(x) AS total, avg(x) AS mean, sum(DISTINCT x) AS once FROM t GROUP BY g
---
g | total | mean                | once
a | 0.6   | 0.19999999999999998 | 0.6
b | 0.6   | 0.19999999999999998 | 0.6
c | 1.0   | 0.3333333333333333  | 1.0

query SELECT g, x, sum(x) OVER (PARTITION BY g) AS total FROM t WHERE g <> 'c'
---
g | x   | total
a | 0.1 | 0.6
a | 0.2 | 0.6
a | 0.3 | 0.6
b | 0.1 | 0.6
b | 0.2 | 0.6
b | 0.3 | 0.6
