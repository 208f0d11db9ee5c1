# Local times are read in the given zone also where the clocks change.
table business_key: [id], strategy: scd2, merge: { snapshot: true }

write old.csv
id,v,_valid_from,_valid_to
1,a,2024-01-01 12:00:00.000001,2024-03-31 02:30:00
1,b,2024-03-31 02:30:00,2024-10-27 02:30:00
1,c,2024-10-27 02:30:00,9999-01-01 00:00:00
---

pipetree import t old.csv --time-zone Berlin
---
bronze.t: failed
Run <run 1>: 1 failed (bronze.t).
error: bronze.t: ConfigError: old.csv: --time-zone: `Berlin` is no time zone
  help: write a name such as Europe/Berlin or America/New_York
Nothing was written.
exit code 1

write old.csv
id,v,_valid_from,_valid_to
1,a,2024-01-01 12:00:00.000001,2024-03-31 02:30:00
1,b,2024-03-31 02:30:00,2024-10-27 02:30:00
1,c,2024-10-27 02:30:00,9999-01-01 00:00:00
---

pipetree import t old.csv --time-zone Europe/Berlin
---

query SELECT _valid_from, _valid_to FROM t
---
_valid_from                 | _valid_to
2024-01-01T11:00:00.000001Z | 2024-03-31T01:30:00Z
2024-03-31T01:30:00Z        | 2024-10-27T01:30:00Z
2024-10-27T01:30:00Z        | NULL
