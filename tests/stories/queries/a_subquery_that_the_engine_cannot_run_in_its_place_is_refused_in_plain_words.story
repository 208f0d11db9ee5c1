# A subquery that the engine cannot run in its place is refused in plain words.
table business_key: [id], strategy: scd1

load
id
1
---

pipetree query 'SELECT id IN (SELECT 1) FROM t'
---
error: IN (SELECT …) and EXISTS work only in WHERE and HAVING
  help: use a LEFT JOIN to the distinct values, and test whether it has found a row
exit code 1

pipetree query 'SELECT EXISTS (SELECT 1) FROM t'
---
error: IN (SELECT …) and EXISTS work only in WHERE and HAVING
  help: use a LEFT JOIN to the distinct values, and test whether it has found a row
exit code 1
