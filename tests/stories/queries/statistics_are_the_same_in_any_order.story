# Variances, correlations and regressions are the same to the last digit in any order of the rows.
table strategy: replace

load
g,y,x
a,0.1,1000000001
a,0.2,1000000002
a,0.3,1000000004
a,0.7,1000000003
a,1.3,1000000009
a,,7
b,1.3,1000000009
b,0.3,1000000004
b,0.1,1000000001
b,0.7,1000000003
b,0.2,1000000002
c,0.5,1
d,0.5,1
d,0.5,2
---

query SELECT count(*) AS answers FROM (SELECT DISTINCT var(y), var_pop(y), stddev(y), stddev_pop(y), covar(y, x), covar_pop(y, x), corr(y, x), regr_slope(y, x), regr_intercept(y, x), regr_r2(y, x), regr_avgy(y, x), regr_sxy(y, x), regr_syy(y, x) FROM t WHERE g < 'c' GROUP BY g)
---
answers
1

query SELECT g, round(var(y), 9) AS sample, round(var_pop(y), 9) AS whole, round(stddev(y), 9) AS spread, round(covar(y, x), 9) AS covar, round(corr(y, x), 9) AS r FROM t WHERE g <> 'b' GROUP BY g
---
g | sample | whole  | spread      | covar | r
a | 0.242  | 0.1936 | 0.491934955 | 1.405 | 0.917028375
c | NULL   | 0.0    | NULL        | NULL  | NULL
d | 0.0    | 0.0    | 0.0         | 0.0   | NULL

query SELECT g, round(regr_slope(y, x), 9) AS slope, round(regr_intercept(y, x), 1) AS intercept, round(regr_r2(y, x), 6) AS r2, regr_avgx(y, x) AS mean, regr_sxx(y, x) AS sxx FROM t WHERE g <> 'b' GROUP BY g
---
g | slope       | intercept    | r2       | mean         | sxx
a | 0.144845361 | -144845360.9 | 0.840941 | 1000000003.8 | 38.8
c | NULL        | NULL         | NULL     | 1.0          | 0.0
d | 0.0         | 0.5          | NULL     | 1.5          | 0.5

# A window that moves takes rows out again, and a large value leaves no trace.
query SELECT x, var_pop(x) OVER (ORDER BY x DESC ROWS 1 PRECEDING) AS spread FROM (VALUES (1000000007), (7), (2), (1)) AS v (x)
---
x          | spread
1          | 0.25
1000000007 | 0.0
2          | 6.25
7          | 2.5e17

query SELECT var_pop(DISTINCT x) AS once, stddev_pop(DISTINCT y) AS same, count(*) AS n FROM t WHERE g > 'b'
---
once | same | n
0.25 | 0.0  | 3

query SELECT avg(n) AS mean FROM (VALUES (9007199254740992), (1), (1), (-9007199254740992)) AS v (n)
---
mean
0.5

query SELECT avg(NULL) AS nothing, avg(DISTINCT x) AS once, count(*) AS n FROM (VALUES (0.0), (-0.0), (3.0)) AS v (x)
---
nothing | once | n
NULL    | 1.5  | 3

query SELECT g, avg(x) FILTER (WHERE y > 0.4) AS mean, var_pop(x) FILTER (WHERE y > 0.4) AS spread FROM t GROUP BY g
---
g | mean         | spread
a | 1000000006.0 | 9.0
b | 1000000006.0 | 9.0
c | 1.0          | 0.0
d | 1.5          | 0.25

# A sum that has been too large for a float is right again once those rows have left the window.
query SELECT i, sum(x) OVER pair AS total, var_pop(x) OVER pair AS spread FROM (VALUES (1, 1e308), (2, 1e308), (3, 1.0), (4, 2.0)) AS v (i, x) WINDOW pair AS (ORDER BY i ROWS 1 PRECEDING) ORDER BY i DESC LIMIT 1
---
i | total | spread
4 | 3.0   | 0.25
