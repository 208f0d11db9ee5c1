# The unit holds for `valid_from`, and for each column that is pinned to a type of times. Other numbers stay numbers.
system type: csv, path: in.csv, timestamp_format: epoch_seconds
table business_key: [id], strategy: scd2, columns: { born: timestamp }, merge: { valid_from: at }

load
id,born,n,at
1,-86400,1740787200,1740787200.25
2,,1,2025-03-02T01:00:00+01:00
---

query SELECT id, born, n, _valid_from FROM t
---
id | born                | n          | _valid_from
1  | 1969-12-31T00:00:00 | 1740787200 | 2025-03-01T00:00:00.250Z
2  | NULL                | 1          | 2025-03-02T00:00:00Z

# These are milliseconds.
load
id,born,n,at
1,0,1,1740873600000
---
run 2, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column at: `1740873600000` does not fit the column's type, timestamptz
  help: check the unit in `timestamp_format`; for times without an offset, pin the column to timestamp
Nothing was written.
exit code 1

# Nothing says that a time without an offset is in UTC.
load
id,born,n,at
1,0,1,2025-03-05 10:00:00
---
run 3, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column at: `2025-03-05 10:00:00` does not fit the column's type, timestamptz
  help: check the unit in `timestamp_format`; for times without an offset, pin the column to timestamp
Nothing was written.
exit code 1

restart
system type: json, path: in.json, timestamp_format: epoch_millis
table business_key: [id], strategy: scd2, merge: { valid_from: at }

load
{"id": 1, "at": 1740787200001}
{"id": 2, "at": "1740873600000"}
---

load
{"id": 3, "at": 1740960000000}
---

query SELECT id, at, _valid_from FROM t
---
id | at                       | _valid_from
1  | 2025-03-01T00:00:00.001Z | 2025-03-01T00:00:00.001Z
2  | 2025-03-02T00:00:00Z     | 2025-03-02T00:00:00Z
3  | 2025-03-03T00:00:00Z     | 2025-03-03T00:00:00Z

load
{"id": 3, "at": 1740960000000000}
---
run 3, bronze.t: failed
error: bronze.t: SchemaError: in.json: row 1, column at: `1740960000000000` does not fit timestamptz exactly
  help: check the unit in `timestamp_format`; for times without an offset, pin the column to timestamp
Nothing was written.
exit code 1

system type: json, path: in.json, timestamp_format: "%d/%m/%Y"

pipetree validate
---
error: pipeline.yaml has 1 error(s)
  line 2: systems.erp.timestamp_format: only a system of type csv or excel takes a pattern here
    help: write epoch_seconds, epoch_millis or epoch_micros; or remove it
exit code 1
