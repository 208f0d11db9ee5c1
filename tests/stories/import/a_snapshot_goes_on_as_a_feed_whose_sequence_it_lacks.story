# A snapshot goes on as a feed whose sequence it lacks.
table business_key: [id], strategy: scd2, merge: { valid_from: at, sequence_by: [lsn] }

write old.csv
id,v,dbt_valid_from,dbt_valid_to
1,a,2025-03-01,
---

pipetree import t old.csv --from dbt --time-zone Asia/Tokyo
---
bronze.t as of 2025-02-28T15:00:00Z: succeeded, 1 read: 1 version(s) imported, 0 of them deleted
  --time-zone holds for this file alone: in later extracts, a value of at without a zone is in UTC and not in Asia/Tokyo; `time_zone` on the system changes that
Run <run 1>: 1 succeeded.

load
id,v,at,lsn
1,b,2025-03-02,9
---
run 2, bronze.t: rows_read 1, rows_written 2, updated 1
  note: schema: added: at (date)
  warning: drift

load
id,v,at,lsn
1,c,2025-03-02,10
---

query SELECT v, lsn, _valid_from, _valid_to FROM t
---
v | lsn  | _valid_from          | _valid_to
a | NULL | 2025-02-28T15:00:00Z | 2025-03-02T00:00:00Z
b | 9    | 2025-03-02T00:00:00Z | 2025-03-02T00:00:00Z
c | 10   | 2025-03-02T00:00:00Z | NULL
