# Widening rewrites history without changing a value.
table business_key: [id], strategy: scd2

load
id,n,day,big
1,1,2026-01-01,9007199254740993
---

load
id,n,day,big
1,2.0,2026-01-01 00:00:00,1
---

load
id,n,day,big
1,2.5,2026-01-01 06:00,1
---
run 3, bronze.t: rows_read 1, rows_written 2, updated 1
  note: schema: retyped: n (bigint → double)
  note: schema: retyped: day (date → timestamp)
  warning: drift

query SELECT n, day, _execution_id FROM t
---
n   | day                 | _execution_id
1.0 | 2026-01-01T00:00:00 | run 2
2.0 | 2026-01-01T00:00:00 | run 3
2.5 | 2026-01-01T06:00:00 | run 3

load
id,n,day,big
1,1,2026-01-01,0.5
---
run 4, bronze.t: failed, rows_read 1
error: bronze.t: SchemaError: column big cannot change from bigint to double: the stored value `9007199254740993` would change
  help: pin a type that holds both the stored and the new values under `columns:`, such as decimal(38,6) or string
Nothing was written.
exit code 1

unchanged bronze.t

load
id,n,day,big
1.5,1,2026-01-01,1
---
run 5, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column id: `1.5` does not fit the column's type, bigint
  help: correct the extract, or pin the column to string with `columns: { id: string }`; a key is never widened to a fraction
Nothing was written.
exit code 1

unchanged bronze.t

load
id,n,day,big
042,1,2026-01-01,1
---
run 6, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column id: `042` does not fit the column's type, bigint
  help: correct the extract, or pin the column to string with `columns: { id: string }`; for another spelling set `decimal`, `thousands` or `null_values`
Nothing was written.
exit code 1

unchanged bronze.t

table business_key: [id], strategy: scd2, columns: { big: "decimal(20,1)", id: string }

load
id,n,day,big
042,1,2026-01-01,0.5
1,2.5,2026-01-01 06:00,1
---
run 7, bronze.t: rows_read 2, rows_written 1, inserted 1, unchanged 1
  note: schema: retyped: id (bigint → string)
  note: schema: retyped: big (bigint → decimal(20,1))
  warning: drift

query SELECT id, CAST(big AS VARCHAR) AS big FROM t
---
id  | big
1   | 1.0
1   | 1.0
1   | 9007199254740993.0
042 | 0.5
