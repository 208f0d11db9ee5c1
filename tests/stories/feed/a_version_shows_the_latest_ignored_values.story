table business_key: [id], strategy: scd2, surrogate_key: sk, merge: { valid_from: at, ignore_columns: [at, seen] }

load
id,v,seen,at
1,a,10,2025-03-01
---

load
id,v,seen,at
1,a,30,2025-03-03
1,a,40,2025-03-04
---
run 2, bronze.t: rows_read 2, rows_written 4, unchanged 2

query SELECT sk, v, seen, at FROM t WHERE _is_current
---
sk | v | seen | at
1  | a | 40   | 2025-03-01

# A late event parts the version from its repeats, and it has its own value again.
load
id,v,seen,at
1,b,20,2025-03-02
---
run 3, bronze.t: rows_read 1, rows_written 4, late 1

query SELECT v, seen, _is_current FROM t WHERE _valid_to IS DISTINCT FROM _valid_from
---
v | seen | _is_current
a | 10   | false
a | 40   | true
b | 20   | false

pipetree vacuum --retain 0s
---

query --after-run <run 1> SELECT sk, v, seen FROM t
---
sk | v | seen
1  | a | 10

pipetree history t --key id=1
---
2025-03-01  inserted in run <run 1>, from in.csv
    v: a
    at: 2025-03-01
2025-03-02  updated in run <run 3>, from in.csv
    v: a → b
    at: 2025-03-01 → 2025-03-02
2025-03-03  updated in run <run 2>, from in.csv
    v: b → a
    at: 2025-03-02 → 2025-03-03
2025-03-04  repeated in run <run 2>, from in.csv
    v: a
    at: 2025-03-04

pipetree verify
---

# Each event has its own values in new_rows.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: in.csv } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { valid_from: at, ignore_columns: [at, seen] } }
    copy: { logic: copy.sql, strategy: append }
---

write copy.sql
SELECT seen FROM new_rows(bronze.t)
---

write in.csv
id,v,seen,at
1,a,10,2025-03-01
1,a,30,2025-03-03
---

apply
---

query SELECT seen FROM copy
---
seen
10
30
