# History only grows forward.
table business_key: [id], strategy: scd2

load --as-of 2025-03-01
id,v
1,a
---

apply --as-of 2025-01-01
---
run 2, bronze.t as of 2025-01-01: rows_read 1, unchanged 1

load --as-of 2025-03-01
id,v
1,b
---
run 3, bronze.t as of 2025-03-01: failed, rows_read 1
error: bronze.t: DataError: the run time 2025-03-01T00:00:00Z is not after the table's last run time, 2025-03-01T00:00:00Z
  help: history only grows forward: use a later --as-of, or first go back with `pipetree restore`
Nothing was written.
exit code 1

unchanged bronze.t

apply --as-of 2999-01-01
---
error: --as-of is 2999-01-01, more than a day ahead of the clock
  help: correct the date: a run time in the future would block every run before it
exit code 1

apply --as-of 2025-03-01T01:00:00+00:30
---

query SELECT v, _inserted_at, _valid_from FROM t
---
v | _inserted_at | _valid_from
a | run 1        | 2025-03-01T00:00:00Z
b | run 5        | 2025-03-01T00:30:00Z
