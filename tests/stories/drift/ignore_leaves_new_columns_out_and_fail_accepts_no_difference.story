# The policy `ignore` leaves new columns out, and `fail` accepts no difference.
table business_key: [id], strategy: scd1, schema_policy: ignore

load
id,n
1,1
---

load
id,n,extra
1,1.0,01/02/2026
---
run 2, bronze.t: rows_read 1, unchanged 1
  note: schema: added: extra (not written, as schema_policy is ignore)
  warning: drift

unchanged bronze.t

load
id,n
1,1.5
---
run 3, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column n: `1.5` does not fit the column's type, bigint
  help: correct the extract, or pin the column to string with `columns: { n: string }`; `schema_policy: evolve` would widen the column
Nothing was written.
exit code 1

# The policy `fail`.
restart
table business_key: [id], strategy: scd1, schema_policy: fail

load
id,n,later
1,1,
---

load
id,n,later,x
1,1,,1
---
run 2, bronze.t: failed
error: bronze.t: SchemaError: in.csv: the extract's columns differ from the table's (added: x), and schema_policy is fail
  help: correct the extract, or accept the change with `schema_policy: evolve`
Nothing was written.
exit code 1

unchanged bronze.t

load
id,later
1,
---
run 3, bronze.t: failed
error: bronze.t: SchemaError: in.csv: the extract's columns differ from the table's (removed: n), and schema_policy is fail
  help: correct the extract, or accept the change with `schema_policy: evolve`
Nothing was written.
exit code 1

unchanged bronze.t

load
id,n,later
1,1.5,
---
run 4, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column n: `1.5` does not fit the column's type, bigint
  help: correct the extract, or pin the column to string with `columns: { n: string }`; `schema_policy: evolve` would widen the column
Nothing was written.
exit code 1

unchanged bronze.t

load
LATER, id ,n
5,1,1
---
run 5, bronze.t: rows_read 1, rows_written 1, updated 1

columns
---
id (bigint), n (bigint), later (bigint)
