# A column that is no longer delivered still tells old versions apart.
table business_key: [id], strategy: scd2, merge: { valid_from: at, ignore_columns: [at] }

load
id,v,w,at
1,a,1,2025-03-01
1,a,2,2025-03-02
---

load
id,v,at
1,a,2025-03-02
1,b,2025-03-03
---
run 2, bronze.t: rows_read 2, rows_written 2, updated 1, unchanged 1
  note: schema: removed: w
  warning: drift

load
id,v,w,at
1,c,2.5,2025-03-04 12:00:00
---
run 3, bronze.t: rows_read 1, rows_written 2, updated 1
  note: schema: retyped: w (bigint → double)
  note: schema: retyped: at (date → timestamp)
  warning: drift

query SELECT v, CAST(w AS DOUBLE), _valid_from, _valid_to FROM t
---
v | t.w  | _valid_from          | _valid_to
a | 1.0  | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
a | 2.0  | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
b | NULL | 2025-03-03T00:00:00Z | 2025-03-04T12:00:00Z
c | 2.5  | 2025-03-04T12:00:00Z | NULL
