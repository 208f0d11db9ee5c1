# A pin that would change a stored value is refused.
table business_key: [id], strategy: scd1

load
id,code
1,007
---

table business_key: [id], strategy: scd1, columns: { code: bigint }

load
id,code
2,8
---
run 2, bronze.t: failed, rows_read 1
error: bronze.t: SchemaError: column code cannot change from string to bigint: the stored value `007` would change
  help: pin a type that holds both the stored and the new values under `columns:`, such as decimal(38,6) or string
Nothing was written.
exit code 1

unchanged bronze.t
