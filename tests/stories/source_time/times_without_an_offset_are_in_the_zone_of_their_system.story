# Summer and winter have their own offsets, a date is the local midnight, and a text with an offset keeps it.
system type: json, path: in.json, time_zone: Europe/Rome
table business_key: [id], strategy: scd2, merge: { valid_from: at }

load
{"id": 1, "v": "a", "at": "2025-01-10 12:00:00"}
{"id": 1, "v": "b", "at": "2025-07-01T12:00:00"}
{"id": 2, "v": "a", "at": "2025-07-01"}
{"id": 3, "v": "a", "at": "2025-07-01T12:00:00-03:00"}
{"id": 4, "v": "a", "at": "2025-10-26T02:30:00Z"}
---

query SELECT id, v, _valid_from, _valid_to, _is_deleted FROM t WHERE _valid_to IS DISTINCT FROM _valid_from
---
id | v | _valid_from | _valid_to | _is_deleted
1 | a | 2025-01-10T11:00:00Z | 2025-07-01T10:00:00Z | false
1 | b | 2025-07-01T10:00:00Z | NULL | false
2 | a | 2025-06-30T22:00:00Z | NULL | false
3 | a | 2025-07-01T15:00:00Z | NULL | false
4 | a | 2025-10-26T02:30:00Z | NULL | false

# In another zone, each event that comes again would be a new one.
system type: json, path: in.json, time_zone: America/Lima

apply
---
run 2, bronze.t: failed
error: bronze.t: ConfigError: the config has changed: time_zone is America/Lima in the config and Europe/Rome in the table
  help: change it back, keep the rows under the new key with --rekey, or drop the rows and load the table anew with --init
Nothing was written.
exit code 1

system type: json, path: in.json, time_zone: Rome

pipetree validate
---
error: pipeline.yaml has 1 error(s)
  line 2: systems.erp.time_zone: `Rome` does not fit here
    help: write a time zone such as Europe/Rome or America/New_York
exit code 1
