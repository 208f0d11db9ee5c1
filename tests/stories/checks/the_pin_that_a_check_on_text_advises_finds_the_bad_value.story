# The pin that a check on text advises finds the bad value.
table business_key: [id], strategy: scd1, checks: { positive: { expect: v > 0 } }

load
id,v
1,1
2,x
---
run 1, bronze.t: failed, rows_read 2
error: bronze.t: ConfigError: checks.positive: Cast error: Cannot cast string 'x' to value of Int64 type
  help: correct the check; or, if a bad value has made a column text, pin its type under `columns:`
Nothing was written.
exit code 1

table business_key: [id], strategy: scd1, checks: { positive: { expect: v > 0 } }, columns: { v: bigint }

apply
---
run 2, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 3, column v: `x` does not fit the column's type, bigint
  help: correct the extract, or pin the column to string with `columns: { v: string }`; for another spelling set `decimal`, `thousands` or `null_values`
Nothing was written.
exit code 1
