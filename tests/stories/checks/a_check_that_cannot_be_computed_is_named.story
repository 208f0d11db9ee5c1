# A check that cannot be computed is named.
table business_key: [id], strategy: scd1, checks: { numeric: { expect: 'CAST(v AS INT) > 0' } }

write q.sql
SELECT * FROM result WHERE CAST(v AS INT) < 0
---

load
id,v
1,one
---
run 1, bronze.t: failed, rows_read 1
error: bronze.t: ConfigError: checks.numeric: Cast error: Cannot cast string 'one' to value of Int32 type
  help: correct the check; or, if a bad value has made a column text, pin its type under `columns:`
Nothing was written.
exit code 1

# The same for a query.
restart
table business_key: [id], strategy: scd1, checks: { numeric: { query: q.sql } }

write q.sql
SELECT * FROM result WHERE CAST(v AS INT) < 0
---

load
id,v
1,one
---
run 1, bronze.t: failed, rows_read 1
error: bronze.t: ConfigError: checks.numeric: Cast error: Cannot cast string 'one' to value of Int32 type
  help: correct the check; or, if a bad value has made a column text, pin its type under `columns:`
Nothing was written.
exit code 1
