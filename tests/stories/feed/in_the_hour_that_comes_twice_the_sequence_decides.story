# In Rome, the clocks went back from 03:00 to 02:00 on 2025-10-26. That was at 01:00 UTC.
system type: csv, path: in.csv, time_zone: Europe/Rome
table business_key: [id], strategy: scd2, merge: { valid_from: at }

load
id,v,seq,at
1,a,1,2025-10-26 01:59:00
1,b,2,2025-10-26 02:40:00
---
run 1, bronze.t: failed, rows_read 2
error: bronze.t: DataError: in.csv has events in the hour that comes twice when the clocks go back
  id = 1, at = 2025-10-26T02:40:00
  help: have their times delivered with an offset; or set merge.sequence_by to a column that goes up with each event, with --rekey if the table has been loaded
Nothing was written.
exit code 1

table business_key: [id], strategy: scd2, merge: { valid_from: at, sequence_by: [seq] }

apply
---

# The time of `c` goes back, so it and all after it are of the second pass.
load
id,v,seq,at
1,d,4,2025-10-26 02:50:00
1,c,3,2025-10-26 02:10:00
1,e,5,2025-10-26 03:00:00
2,b,7,2025-10-26 02:10:00
---

load
id,v,seq,at
1,d,4,2025-10-26 02:50:00
---
run 4, bronze.t: rows_read 1, unchanged 1

query SELECT id, v, _valid_from, _valid_to, _is_deleted FROM t WHERE _valid_to IS DISTINCT FROM _valid_from
---
id | v | _valid_from | _valid_to | _is_deleted
1 | a | 2025-10-25T23:59:00Z | 2025-10-26T00:40:00Z | false
1 | b | 2025-10-26T00:40:00Z | 2025-10-26T01:10:00Z | false
1 | c | 2025-10-26T01:10:00Z | 2025-10-26T01:50:00Z | false
1 | d | 2025-10-26T01:50:00Z | 2025-10-26T02:00:00Z | false
1 | e | 2025-10-26T02:00:00Z | NULL | false
2 | b | 2025-10-26T00:10:00Z | NULL | false

# An earlier event shows too late that a stored one is of the second pass.
load
id,v,seq,at
2,a,6,2025-10-26 02:40:00
---
run 5, bronze.t: failed, rows_read 1
error: bronze.t: DataError: in.csv shows that stored events are an hour later than they were taken to be, as the clocks went back
  id = 2, seq = 7
  help: go back to before the run that has stored them with `pipetree restore`, and deliver them together with these
Nothing was written.
exit code 1

untouched bronze.t

pipetree restore --to-run <run 2>
---

load
id,v,seq,at
2,b,7,2025-10-26 02:10:00
2,a,6,2025-10-26 02:40:00
---

query SELECT v, _valid_from FROM t WHERE id = 2
---
v | _valid_from
a | 2025-10-26T00:40:00Z
b | 2025-10-26T01:10:00Z
