# A time that the other tool gave a zone takes one without once it is pinned.
table business_key: [id], strategy: scd2, merge: { snapshot: true }

write old.csv
id,v,_valid_from,_valid_to
1,2025-01-01T03:00:00Z,2025-03-01,
---

pipetree import t old.csv
---

load
id,v
1,2025-01-01 03:00:00
---
run 2, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column v: `2025-01-01 03:00:00` does not fit the column's type, timestamptz
  help: if its times without a zone are in UTC, say so with `columns: { v: timestamptz }`; otherwise deliver their offset
Nothing was written.
exit code 1

table business_key: [id], strategy: scd2, merge: { snapshot: true }, columns: { v: timestamptz }

apply
---
run 3, bronze.t: rows_read 1, unchanged 1
