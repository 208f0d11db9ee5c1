table business_key: [id], strategy: scd2, merge: { valid_from: at, partial_updates: true }

load
id,mail,tier,at
1,ann@example.org,free,2025-03-01
1,,pro,2025-03-03
2,bo@example.org,free,2025-03-01
3,cy@example.org,free,2025-03-01
---
run 1, bronze.t: rows_read 4, rows_written 4, inserted 3, updated 1

pipetree erase t --key id=1 --columns mail
---
bronze.t: succeeded, erase: 0 row(s) removed, 2 row(s) changed
  erased: mail of 1 key(s), by id
  its old files go, so no run so far can be replayed
  not erased: its sources, in.csv
Run <run 2>: 1 succeeded.

gone ann@example.org

# A late event does not bring the value back into those after it.
load
id,mail,tier,at
1,ann@example.org,team,2025-03-02
---
run 3, bronze.t: rows_read 1, rows_written 2, late 1
  note: 1 row(s) have an erased key, and what was erased of it is left out

gone ann@example.org

query SELECT mail, tier, _is_current FROM t WHERE id = 1
---
mail | tier | _is_current
NULL | free | false
NULL | team | false
NULL | pro  | true
