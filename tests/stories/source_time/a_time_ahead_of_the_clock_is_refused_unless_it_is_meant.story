# A mistyped year would outlast every later event of its key.
table business_key: [id], strategy: scd2, merge: { valid_from: at }

load
id,v,at
1,a,2025-03-01
---

load
id,v,at
1,b,2062-03-02
2,a,2025-03-02
---
run 2, bronze.t: failed, rows_read 2
error: bronze.t: DataError: in.csv has times that are more than five minutes ahead of the clock
  id = 1, at = 2062-03-02
  help: correct them; if they are local times, set `time_zone` on the system, with --rekey if the table has been loaded; if they are meant, set `allow_future: true` under `merge`
Nothing was written.
exit code 1

untouched bronze.t

table business_key: [id], strategy: scd2, merge: { valid_from: at, allow_future: true }

apply
---

query SELECT id, v, _valid_from, _valid_to, _is_deleted FROM t WHERE _valid_to IS DISTINCT FROM _valid_from
---
id | v | _valid_from          | _valid_to            | _is_deleted
1  | a | 2025-03-01T00:00:00Z | 2062-03-02T00:00:00Z | false
1  | b | 2062-03-02T00:00:00Z | NULL                 | false
2  | a | 2025-03-02T00:00:00Z | NULL                 | false

# In a snapshot only a row that changes its key counts, so one that was let in does not fail each later run.
restart
table business_key: [id], strategy: scd2, merge: { valid_from: at, snapshot: true, allow_future: true }

load
id,v,at
1,a,2062-03-01
2,a,2025-03-01
---

table business_key: [id], strategy: scd2, merge: { valid_from: at, snapshot: true }

load
id,v,at
1,a,2062-03-01
2,b,2025-03-02
---

load
id,v,at
1,a,2062-03-01
2,c,2062-03-03
---
run 3, bronze.t: failed, rows_read 2
error: bronze.t: DataError: in.csv has times that are more than five minutes ahead of the clock
  id = 2, at = 2062-03-03
  help: correct them; if they are local times, set `time_zone` on the system, with --rekey if the table has been loaded; if they are meant, set `allow_future: true` under `merge`
Nothing was written.
exit code 1

untouched bronze.t
