# An imported delete has a time of its own, also where other deletes take the run time.
table business_key: [id], strategy: scd2, merge: { valid_from: at, delete_when: "op = 'D'", delete_time: run }

write old.csv
id,v,op,at,_valid_from,_valid_to
1,a,I,2025-01-01,2025-01-01,2025-02-01
2,a,I,2025-01-01,2025-01-01,2025-02-01
2,c,I,2025-03-01,2025-03-01,
---

pipetree import t old.csv
---

load --as-of 2025-06-01
id,v,op,at
1,b,U,2025-01-10
2,b,U,2025-01-10
---

query SELECT id, v, CAST(_valid_from AS DATE) AS since, CAST(_valid_to AS DATE) AS until, _is_deleted FROM t WHERE _valid_to IS DISTINCT FROM _valid_from
---
id | v | since | until | _is_deleted
1 | a | 2025-01-01 | 2025-01-10 | false
1 | b | 2025-01-10 | 2025-02-01 | true
2 | a | 2025-01-01 | 2025-01-10 | false
2 | b | 2025-01-10 | 2025-02-01 | true
2 | c | 2025-03-01 | NULL | false

# The starts may be the source's local times or the other tool's clock. This one is in the second pass of its hour.
restart
system type: csv, path: in.csv, time_zone: Europe/Rome
table business_key: [id], strategy: scd2, merge: { valid_from: at, sequence_by: [lsn] }

write old.csv
id,v,lsn,at,_valid_from,_valid_to
1,a,1,2025-10-26 02:10:00,2025-10-26 02:10:00,
---

pipetree import t old.csv
---
bronze.t: failed
Run <run 1>: 1 failed (bronze.t).
error: bronze.t: SchemaError: old.csv: its column _valid_from has no zone, and the times of the table's system are in Europe/Rome
  help: add `--time-zone Europe/Rome` if the tool took them from the source, or `--time-zone UTC` if they are in UTC
Nothing was written.
exit code 1

pipetree import t old.csv --time-zone Europe/Rome
---
bronze.t as of 2025-10-26T01:10:00Z: succeeded, 1 read: 1 version(s) imported, 0 of them deleted
Run <run 2>: 1 succeeded.

load
id,v,lsn,at
1,b,2,2025-10-26 02:30:00
---

query SELECT v, _valid_from, _valid_to FROM t
---
v | _valid_from | _valid_to
a | 2025-10-26T01:10:00Z | 2025-10-26T01:30:00Z
b | 2025-10-26T01:30:00Z | NULL

# A start in the future would stay current whatever comes.
restart
table business_key: [id], strategy: scd2, merge: { valid_from: at }

write old.csv
id,at,_valid_from,_valid_to
1,2262-01-01,2262-01-01,
---

pipetree import t old.csv
---
bronze.t: failed
Run <run 1>: 1 failed (bronze.t).
error: bronze.t: DataError: old.csv has versions that begin more than five minutes ahead of the clock
  id = 1, _valid_from = 2262-01-01T00:00:00Z
  help: correct them; if they are local times, add --time-zone; if they are meant, set `allow_future: true` under `merge`
Nothing was written.
exit code 1

table business_key: [id], strategy: scd2, merge: { valid_from: at, allow_future: true }

pipetree import t old.csv
---

# An exported truncate has no key. Delivered again, it ends a late event.
restart
table business_key: [id], strategy: scd2, merge: { valid_from: at, truncate_when: "op = 'T'" }

write old.csv
id,op,at,_valid_from,_valid_to
1,I,2025-01-01,2025-01-01,2025-01-06
,T,2025-01-06,2025-01-06,2025-01-06
---

pipetree import t old.csv
---
bronze.t: failed
Run <run 1>: 1 failed (bronze.t).
error: bronze.t: DataError: old.csv has rows whose key or start is NULL
  id = NULL, _valid_from = 2025-01-06T00:00:00Z, _valid_to = 2025-01-06T00:00:00Z
  help: fill them in, or leave those rows out of the export; deliver each that is a truncate again as an event, so that it ends late events too
Nothing was written.
exit code 1

write old.csv
id,op,at,_valid_from,_valid_to
1,I,2025-01-01,2025-01-01,2025-01-06
---

pipetree import t old.csv
---

load
id,op,at
,T,2025-01-06
3,I,2025-01-03
---

query SELECT id, CAST(_valid_to AS DATE) AS until FROM t WHERE _valid_to IS DISTINCT FROM _valid_from
---
id | until
1 | 2025-01-06
3 | 2025-01-06
