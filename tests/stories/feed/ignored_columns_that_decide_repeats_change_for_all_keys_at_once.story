# Ignored columns that decide repeats change for all keys at once.
table business_key: [id], strategy: scd2, merge: { valid_from: at, delete_when: "op = 'D'", ignore_columns: [at, op] }

load
id,v,op,at
1,a,I,2025-03-01
1,a,U,2025-03-05
2,a,I,2025-03-01
2,a,U,2025-03-05
---

table business_key: [id], strategy: scd2, merge: { valid_from: at, delete_when: "op = 'D'", ignore_columns: [at] }

load
id,v,op,at
1,a,I,2025-03-01
---
run 2, bronze.t: failed
error: bronze.t: ConfigError: the config has changed: ignore_columns is [at] in the config and [at, op] in the table
  help: change it back, keep the rows under the new key with --rekey, or drop the rows and load the table anew with --init
Nothing was written.
exit code 1

unchanged bronze.t

apply --rekey
---

query SELECT id, op, _valid_from, _valid_to FROM t
---
id | op | _valid_from          | _valid_to
1  | I  | 2025-03-01T00:00:00Z | 2025-03-05T00:00:00Z
1  | U  | 2025-03-05T00:00:00Z | NULL
2  | I  | 2025-03-01T00:00:00Z | 2025-03-05T00:00:00Z
2  | U  | 2025-03-05T00:00:00Z | NULL

pipetree verify
---
