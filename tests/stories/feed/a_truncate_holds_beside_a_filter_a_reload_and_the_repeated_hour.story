# The filter is NULL for a truncate. What is reloaded at the truncate's instant stays until the next one.
system type: json, path: in.json
table business_key: [id], strategy: scd2, source: { system: erp, where: "v <> 'test'" },
      merge: { valid_from: at, sequence_by: [_position], truncate_when: "op = 'T'" }

load
{"id": 1, "v": "a", "op": "I", "at": "2025-03-01"}
{"op": "T", "at": "2025-03-03"}
{"id": 2, "v": "a", "op": "I", "at": "2025-03-03"}
---

# A file of truncates needs no member for the key, and any other does.
load
{"op": "T", "at": "2025-03-05"}
---

load
{"v": "a", "op": "I", "at": "2025-03-06"}
---
run 3, bronze.t: failed, rows_read 1
error: bronze.t: SchemaError: in.json has no column `id`, which business_key names, and rows that are no truncates
  at = 2025-03-06
  help: if the extract calls it otherwise, map it with `rename:`
Nothing was written.
exit code 1

# A truncate has no key, so no erasure would find its values.
load
{"id": 1, "v": "secret", "op": "T", "at": "2025-03-07"}
---

gone secret

query SELECT id, CAST(_valid_from AS DATE) AS since, CAST(_valid_to AS DATE) AS until, _is_deleted FROM t WHERE _valid_to IS DISTINCT FROM _valid_from
---
id | since | until | _is_deleted
1 | 2025-03-01 | 2025-03-03 | true
2 | 2025-03-03 | 2025-03-05 | true

# The sequence orders a truncate among the events of all keys, also when the clocks go back.
restart
system type: csv, path: in.csv, time_zone: Europe/Rome
table business_key: [id], strategy: scd2, merge: { valid_from: at, sequence_by: [lsn], truncate_when: "op = 'T'" }

load
id,op,lsn,at
1,I,1,2025-10-26 02:40:00
---

load
id,op,lsn,at
,T,2,2025-10-26 02:10:00
2,I,3,2025-10-26 02:20:00
---

query SELECT id, _valid_from, _valid_to FROM t WHERE _valid_to IS DISTINCT FROM _valid_from
---
id | _valid_from | _valid_to
1 | 2025-10-26T00:40:00Z | 2025-10-26T01:10:00Z
2 | 2025-10-26T01:20:00Z | NULL

table business_key: [id], strategy: scd2, columns: { at: timestamptz }, merge: { valid_from: at }

pipetree validate
---
error: pipeline.yaml has 1 error(s)
  line 5: bronze.tables.t.merge.valid_from: `at` is pinned to timestamptz, which reads a time without an offset as UTC and not in `time_zone`
    help: remove the pin; or pin it to string, which takes times with and without an offset
exit code 1
