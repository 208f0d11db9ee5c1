# A short query that would grow huge is flattened or refused.
table business_key: [id], strategy: scd1

load
id,v
1,
2,5
---

query SELECT coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(v, id), id), id), id), id), id), id), id), id), id), id), id), id), id), id), id), id), id), id), id) AS v
FROM t
---
v
1
5

pipetree query 'SELECT coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(v + 1, id) + 1, id) + 1, id) + 1, id) + 1, id) + 1, id) + 1, id) + 1, id) + 1, id) + 1, id) + 1, id) + 1, id) + 1, id) + 1, id) + 1, id) + 1, id) + 1, id) + 1, id) + 1, id) + 1, id) FROM t'
---
error: an expression repeats its parts too often to be planned
  help: give one coalesce all its arguments in place of nesting, or store an inner part as a `logic` table of its own
exit code 1

pipetree query 'WITH c0 AS (SELECT id FROM t), c1 AS (SELECT id FROM c0 UNION SELECT id FROM c0), c2 AS (SELECT id FROM c1 UNION SELECT id FROM c1), c3 AS (SELECT id FROM c2 UNION SELECT id FROM c2), c4 AS (SELECT id FROM c3 UNION SELECT id FROM c3), c5 AS (SELECT id FROM c4 UNION SELECT id FROM c4), c6 AS (SELECT id FROM c5 UNION SELECT id FROM c5), c7 AS (SELECT id FROM c6 UNION SELECT id FROM c6), c8 AS (SELECT id FROM c7 UNION SELECT id FROM c7), c9 AS (SELECT id FROM c8 UNION SELECT id FROM c8), c10 AS (SELECT id FROM c9 UNION SELECT id FROM c9), c11 AS (SELECT id FROM c10 UNION SELECT id FROM c10), c12 AS (SELECT id FROM c11 UNION SELECT id FROM c11), c13 AS (SELECT id FROM c12 UNION SELECT id FROM c12), c14 AS (SELECT id FROM c13 UNION SELECT id FROM c13), c15 AS (SELECT id FROM c14 UNION SELECT id FROM c14), c16 AS (SELECT id FROM c15 UNION SELECT id FROM c15), c17 AS (SELECT id FROM c16 UNION SELECT id FROM c16), c18 AS (SELECT id FROM c17 UNION SELECT id FROM c17), c19 AS (SELECT id FROM c18 UNION SELECT id FROM c18), c20 AS (SELECT id FROM c19 UNION SELECT id FROM c19) SELECT * FROM c20'
---
error: the query has more than 5000 SELECTs once each WITH query is written out wherever it is read
  help: a WITH query runs again for each use; store one that is read often as a `logic` table of its own
exit code 1
