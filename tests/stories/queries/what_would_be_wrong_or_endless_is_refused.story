# What would give wrong rows or take for ever is refused in plain words.
table strategy: replace

load
id,k
1,1
2,1
3,
---

pipetree query 'SELECT id FROM t AS a WHERE EXISTS (SELECT 1 FROM t AS b WHERE b.k = a.k OFFSET 2)'
---
error: a subquery that names a column of the outer query cannot have LIMIT or OFFSET
  help: join its rows, numbered with row_number() OVER (PARTITION BY … ORDER BY …); or compare its count(*) with a number
exit code 1

query SELECT id FROM t AS a WHERE EXISTS (SELECT 1 FROM t AS b WHERE b.k = a.k LIMIT 1)
---
id
1
2

query SELECT id FROM t WHERE (k, id) < (2, 0)
---
id
1
2

query SELECT id FROM t WHERE row(k, id) < row(2, 0)
---
id
1
2

pipetree query 'SELECT count(*) FROM t GROUP BY CUBE (id, k, id + 1, id + 2, id + 3, id + 4, id + 5, id + 6, id + 7, id + 8, id + 9, id + 10, id + 11)'
---
error: a CUBE has more than 12 columns, and so too many groupings
  help: list the groupings that are needed with GROUPING SETS
exit code 1

pipetree query 'SELECT id FROM t WHERE id NOT IN (SELECT id FROM t WHERE id NOT IN (SELECT id FROM t WHERE id NOT IN (SELECT id FROM t WHERE id NOT IN (SELECT id FROM t WHERE id NOT IN (SELECT id FROM t WHERE id NOT IN (SELECT id FROM t WHERE id NOT IN (SELECT id FROM t WHERE id NOT IN (SELECT k FROM t))))))))'
---
id
--
 1
 2
 3

pipetree query 'SELECT id FROM t TABLESAMPLE BERNOULLI (10)'
---
error: a table cannot be read with TABLESAMPLE or at a version
  help: take a sample with WHERE random() < 0.1; `pipetree query` shows the past with --as-of and --after-run
exit code 1

pipetree query 'SELECT id, k IN (SELECT id FROM t) FROM t'
---
error: IN (SELECT …) and EXISTS work only in WHERE and HAVING
  help: use a LEFT JOIN to the distinct values, and test whether it has found a row
exit code 1

pipetree query 'SELECT * FROM t PIVOT (sum(id) FOR k IN (1))'
---
error: the engine does not support this SQL: Pivot
  help: correct the query
exit code 1
