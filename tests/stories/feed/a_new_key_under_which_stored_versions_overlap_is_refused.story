# A new key under which stored versions overlap is refused.
table business_key: [id], strategy: scd2, merge: { valid_from: at, delete_when: "op = 'D'" }

load
id,v,op,at
1,a,I,2025-03-01
1,,D,2025-03-05
2,a,I,2025-03-03
---

table business_key: [v], strategy: scd2, merge: { valid_from: at, delete_when: "op = 'D'" }

apply --rekey
---
run 2, bronze.t: failed, rows_read 3
error: bronze.t: DataError: --rekey is refused, because stored versions overlap under this key, and those of a change feed never do
  v = a, _valid_from = 2025-03-01T00:00:00Z, _valid_to = 2025-03-05T00:00:00Z, _next_valid_from = 2025-03-03T00:00:00Z
  help: choose a key under which they do not, or drop the rows and load the table anew with --init
Nothing was written.
exit code 1

unchanged bronze.t
