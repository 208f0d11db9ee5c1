# An unknown column is a config error in `plan` and `apply`.
table business_key: [id], strategy: scd1, checks: { positive: { expect: prize > 0 } }

write q.sql
SELECT * FROM result WHERE prize < 0
---

load
id,price
1,1
---
run 1, bronze.t: failed
error: bronze.t: ConfigError: in.csv: checks.positive: the extract has no column `prize` that the table keeps
  help: did you mean `price`? Text goes in single quotes.
Nothing was written.
exit code 1

pipetree plan
---
error: bronze.t: ConfigError: in.csv: checks.positive: the extract has no column `prize` that the table keeps
  help: did you mean `price`? Text goes in single quotes.
exit code 1

# The same for a query.
restart
table business_key: [id], strategy: scd1, checks: { positive: { query: q.sql } }

write q.sql
SELECT * FROM result WHERE prize < 0
---

load
id,price
1,1
---
run 1, bronze.t: failed, rows_read 1
error: bronze.t: ConfigError: checks.positive: No field named prize. Did you mean 'result.price'? Valid fields are result.id, result.price, result._inserted_at, result._updated_at, result._is_deleted, result._execution_id, result._source_system.
  help: correct the query
Nothing was written.
exit code 1

pipetree plan
---
error: bronze.t: ConfigError: checks.positive: No field named prize. Did you mean 'result.price'? Valid fields are result.id, result.price, result._inserted_at, result._updated_at, result._is_deleted, result._execution_id, result._source_system.
  help: correct the query
exit code 1
