# At its own time, such a delete would make the version one that was never valid.
table business_key: [id], strategy: scd2, merge: { valid_from: at, delete_when: "op = 'D'" }

load --as-of 2025-03-02
id,v,op,at
1,a,I,2025-03-01
2,a,I,2025-03-01
3,a,I,2025-03-01
---

load --as-of 2025-09-01
id,v,op,at
1,a,D,2025-03-01
2,a,D,2025-03-01
2,b,I,2025-05-01
3,a,D,2025-03-01
---
run 2, bronze.t as of 2025-09-01: failed, rows_read 4
error: bronze.t: DataError: in.csv has deletes at the very time of a stored event, which would then never have been valid
  id = 1, _valid_from = 2025-03-01T00:00:00Z
  id = 2, _valid_from = 2025-03-01T00:00:00Z
  id = 3, _valid_from = 2025-03-01T00:00:00Z
  help: if they really happened at that time, set `delete_time: event` under `merge`; if a delete keeps its row's old time, set `delete_time: run`
Nothing was written.
exit code 1

untouched bronze.t

# Key 2 has been written again since, so its delete must not come after that.
table business_key: [id], strategy: scd2, merge: { valid_from: at, delete_when: "op = 'D'", delete_time: run }

apply --as-of 2025-09-01
---

# A delete that comes again keeps its time. Key 3 came back just before the run that dated its delete.
load --as-of 2025-09-05
id,v,op,at
1,a,D,2025-03-01
3,b,I,2025-08-31
---
run 4, bronze.t as of 2025-09-05: rows_read 2, rows_written 2, late 1, unchanged 1

load --as-of 2025-09-06
id,v,op,at
3,a,D,2025-03-01
3,b,I,2025-08-31
1,b,I,2025-09-06
---
run 5, bronze.t as of 2025-09-06: rows_read 3, rows_written 1, duplicates_dropped 1, inserted 1, unchanged 1
  note: 1 duplicate row(s) dropped

query SELECT id, v, _valid_from, _valid_to, _is_deleted FROM t WHERE _valid_to IS DISTINCT FROM _valid_from
---
id | v | _valid_from          | _valid_to            | _is_deleted
1  | a | 2025-03-01T00:00:00Z | 2025-09-01T00:00:00Z | true
1  | b | 2025-09-06T00:00:00Z | NULL                 | false
2  | a | 2025-03-01T00:00:00Z | 2025-05-01T00:00:00Z | false
2  | b | 2025-05-01T00:00:00Z | NULL                 | false
3  | a | 2025-03-01T00:00:00Z | 2025-09-01T00:00:00Z | false
3  | b | 2025-09-01T00:00:00Z | NULL                 | false

pipetree verify
---

# With `event`, the row was there for no time at all.
restart
table business_key: [id], strategy: scd2, merge: { valid_from: at, delete_when: "op = 'D'", delete_time: event }

load
id,v,op,at
1,a,I,2025-03-01
---

load
id,v,op,at
1,a,D,2025-03-01
---

query SELECT id, v, _valid_from, _valid_to, _is_deleted FROM t WHERE _valid_to IS DISTINCT FROM _valid_from
---
(no rows)

# Key 1 is deleted after the clocks have gone back. Key 2 returns with its old time. Key 3 goes later in the day than the run time.
restart
system type: csv, path: in.csv, time_zone: Europe/Rome
table business_key: [id], strategy: scd2, merge: { valid_from: at, sequence_by: [lsn], delete_when: "op = 'D'", delete_time: run }

load --as-of 2025-10-27
id,v,op,lsn,at
1,a,I,1,2025-10-26 02:40:00
1,b,U,2,2025-10-26 02:10:00
2,a,I,3,2025-10-26 12:00:00
---

load --as-of 2025-10-28
id,v,op,lsn,at
1,b,D,4,2025-10-26 02:10:00
2,a,D,5,2025-10-26 12:00:00
3,a,I,6,2025-10-28 09:00:00
3,a,D,7,2025-10-28 09:00:00
---

load --as-of 2025-10-29
id,v,op,lsn,at
2,b,I,8,2025-10-26 12:00:00
---

query SELECT id, v, _valid_to, _is_deleted FROM t WHERE _valid_to IS DISTINCT FROM _valid_from
---
id | v | _valid_to | _is_deleted
1 | a | 2025-10-26T01:10:00Z | false
1 | b | 2025-10-28T00:00:00Z | true
2 | a | 2025-10-28T00:00:00Z | false
2 | b | NULL | false
3 | a | 2025-10-28T08:00:00.000001Z | true
