# Columns may have the names that the SQL uses.
table business_key: [stored], strategy: scd2, merge: { valid_from: started_at, ignore_columns: [started_at] }

load
stored,_is_new,_latest,delivered,"a ""b""
c",started_at
1,a,a,a,a,2025-03-01
1,a,a,a,a,2025-03-03
---

load
stored,_is_new,_latest,delivered,"a ""b""
c",started_at
1,b,a,a,a,2025-03-02
1,a,a,a,a,2025-03-03
---
run 2, bronze.t: rows_read 2, rows_written 3, late 1, unchanged 1

query SELECT _is_new, _valid_from, _valid_to FROM t
---
_is_new | _valid_from          | _valid_to
a       | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
a       | 2025-03-03T00:00:00Z | NULL
b       | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z

pipetree diff t
---
Changes in run <run 2>, as of 2025-03-02, from in.csv
late stored=1
    _is_new: b
    _latest: a
    delivered: a
    a "b"\nc: a
    started_at: 2025-03-02
