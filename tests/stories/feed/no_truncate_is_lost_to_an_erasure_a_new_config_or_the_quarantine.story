# The row of a truncate may have any key, also an erased one.
table business_key: [id], strategy: scd2, merge: { valid_from: at, truncate_when: "op = 'T'" }

load
id,v,op,at
ann,a,I,2025-01-01
eve,secret,I,2025-01-02
---

pipetree erase t --key id=eve
---

load
id,v,op,at
eve,secret,T,2025-01-06
---

gone secret

query SELECT count(*) AS found FROM t WHERE id = 'eve' OR _is_current
---
found
0

# Without the option, a late event would get past the stored truncate.
table business_key: [id], strategy: scd2, merge: { valid_from: at }

load
id,v,op,at
bob,b,I,2025-01-03
---
run 4, bronze.t: failed
error: bronze.t: ConfigError: the config has changed: `truncate_when` is gone, and the table's truncates would no longer end late events
  help: put it back, as `truncate_when: 1 = 0` if no further event is a truncate; or drop the rows and load the table anew with --init
Nothing was written.
exit code 1

untouched bronze.t

table business_key: [id], strategy: scd2, merge: { valid_from: at, truncate_when: 1 = 0 }

apply
---

query SELECT id, CAST(_valid_to AS DATE) AS until FROM t WHERE _valid_to IS DISTINCT FROM _valid_from
---
id | until
ann | 2025-01-06
bob | 2025-01-06

pipetree erase t --key id=eve --forget
---

# The stored truncate has a value in `op`.
table business_key: [id, op], strategy: scd2, merge: { valid_from: at, truncate_when: "op = 'T'" }

apply --rekey
---
run 7, bronze.t: failed, rows_read 1
error: bronze.t: DataError: --rekey is refused, because stored truncates have values in this key, and would then delete only that key
  id = NULL, op = T, _valid_from = 2025-01-06T00:00:00Z
  help: choose a key without the columns of `truncate_when`, `sequence_by` and `valid_from`, or drop the rows and load the table anew with --init
Nothing was written.
exit code 1

untouched bronze.t

# A bad row with a key is set aside, and one without stops the run.
restart
table business_key: [id], strategy: scd2, columns: { v: int }, max_quarantined_ratio: 1,
      source: { system: erp, on_bad_row: quarantine }, merge: { valid_from: at, truncate_when: "op = 'T'" }

load
id,v,op,at
1,1,I,2025-01-01
2,x,I,2025-01-01
---

load
id,v,op,at
,x,T,2025-01-06
3,3,I,2025-01-07
---
run 2, bronze.t: failed, rows_read 2
error: bronze.t: DataError: in.csv has 1 row(s) without a key that cannot be read, and each may be a truncate
  help: correct them in the extract; a run without `on_bad_row` shows the first one
Nothing was written.
exit code 1

untouched bronze.t

load
id,v,op,at
,,T,2025-01-06
3,3,I,2025-01-07
---

query SELECT id FROM t WHERE _is_current
---
id
3
