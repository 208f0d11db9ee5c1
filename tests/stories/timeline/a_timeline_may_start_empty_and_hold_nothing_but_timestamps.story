# A timeline may start empty and hold nothing but timestamps.
table strategy: timeline, timeline: { timestamp_column: day }

load
day
---

load
day
2026-01-01
2026-01-01
---

load
day
2026-01-02 06:00:00
2026-01-02 06:00:00
---
run 3, bronze.t: rows_read 2, rows_written 1, unchanged 1
  note: schema: retyped: day (date → timestamp)
  warning: drift

query SELECT * FROM t
---
FROM_TIMESTAMP      | TO_TIMESTAMP        | COUNT
2026-01-01T00:00:00 | 2026-01-02T06:00:00 | 2
