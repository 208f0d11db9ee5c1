load
id,at
1,2025-03-01 08:00
---

load
id,at
1,2025-03-01 10:00+02:00
---
run 2, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column at: `2025-03-01 10:00+02:00` does not fit the column's type, timestamp
  help: its times have a zone now; if the stored ones are in UTC, pin it: `columns: { at: timestamptz }`
Nothing was written.
exit code 1

table business_key: [id], strategy: scd2, columns: { at: timestamptz }
apply
---

query SELECT at, _is_current FROM t
---
at                   | _is_current
2025-03-01T08:00:00Z | true
