# A feed gets a delete event for each deleted version.
table business_key: [id], strategy: scd2, merge: { valid_from: at }

write old.csv
id,v,at,until
1,a,2025-03-01,2025-03-03
1,b,2025-03-05,
2,a,2025-03-01,2025-03-03
3,a,2025-03-01,
3,never,2025-03-01,2025-03-01
---

pipetree import t old.csv --valid-from at --valid-to until
---

load
id,v,at
1,c,2025-03-07
2,late,2025-03-02
3,b,2025-03-09
---
run 2, bronze.t: rows_read 3, rows_written 6, updated 2, late 1

query SELECT id, v, _is_deleted, _valid_from, _valid_to FROM t
---
id | v     | _is_deleted | _valid_from          | _valid_to
1  | a     | true        | 2025-03-01T00:00:00Z | 2025-03-03T00:00:00Z
1  | a     | true        | 2025-03-03T00:00:00Z | 2025-03-03T00:00:00Z
1  | b     | false       | 2025-03-05T00:00:00Z | 2025-03-07T00:00:00Z
1  | c     | false       | 2025-03-07T00:00:00Z | NULL
2  | a     | false       | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
2  | a     | true        | 2025-03-03T00:00:00Z | 2025-03-03T00:00:00Z
2  | late  | true        | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
3  | a     | false       | 2025-03-01T00:00:00Z | 2025-03-09T00:00:00Z
3  | b     | false       | 2025-03-09T00:00:00Z | NULL
3  | never | false       | 2025-03-01T00:00:00Z | 2025-03-01T00:00:00Z

pipetree verify
---
