# Dated extracts and followers go on from the end of the imported history.
write dim.sql
SELECT t.id, t.v FROM t JOIN other ON other.id = t.id WHERE t._is_current AND other._is_current
---

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    other: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    dim: { logic: dim.sql, business_key: [id], strategy: scd2, merge: { snapshot: true } }
---

write old.csv
id,v,_valid_from,_valid_to
1,a,2025-03-01,2025-03-03
1,b,2025-03-03,
---

pipetree import t old.csv
---
bronze.t as of 2025-03-03: succeeded, 2 read: 2 version(s) imported, 0 of them deleted
  dated extracts up to the end of this history count as merged; give one that has later changes a later date
Run <run 1>: 1 succeeded.

write in/t_2025-03-02.csv
id,v
1,old
---

write in/t_2025-03-03.csv
id,v
1,old
---

write in/t_2025-03-04.csv
id,v
1,c
---

write in/t_2025-03-05.csv
id,v
1,d
---

write in/other_2025-03-01.csv
id,v
1,x
---

# The extracts within the imported history get no note that they are left out.
apply
---
run 2, bronze.t as of 2025-03-04: rows_read 1, rows_written 2, updated 1
run 2, bronze.t as of 2025-03-05: rows_read 1, rows_written 2, updated 1
run 2, bronze.other as of 2025-03-01: rows_read 1, rows_written 1, inserted 1
run 2, bronze.dim as of 2025-03-03: rows_read 1, rows_written 1, inserted 1
  note: it starts at 2025-03-03 and not at 2025-03-01, because bronze.t has imported history, and no runs, for 2025-03-01
  warning: history
run 2, bronze.dim as of 2025-03-04: rows_read 1, rows_written 2, updated 1
run 2, bronze.dim as of 2025-03-05: rows_read 1, rows_written 2, updated 1

query SELECT v, _valid_from, _valid_to FROM dim
---
v | _valid_from          | _valid_to
b | 2025-03-03T00:00:00Z | 2025-03-04T00:00:00Z
c | 2025-03-04T00:00:00Z | 2025-03-05T00:00:00Z
d | 2025-03-05T00:00:00Z | NULL

apply --select t --redo-from 2025-03-03
---
run 3, bronze.t: failed
run 3, bronze.other: skipped
run 3, bronze.dim: skipped
error: bronze.t: ConfigError: --redo-from 2025-03-03 lies within its imported history, which ends at 2025-03-03
  help: redo from a later date, or import a corrected history with `pipetree import --init`
Nothing was written.
exit code 1

untouched bronze.t

write in/t_2025-03-04.csv
id,v
1,C
---

pipetree vacuum --retain 0s
---

apply --select t --redo-from 2025-03-04
---
run 4, bronze.t: restore
  note: put back to before 2025-03-04, to merge again from there
run 4, bronze.t as of 2025-03-04: rows_read 1, rows_written 2, updated 1
run 4, bronze.t as of 2025-03-05: rows_read 1, rows_written 2, updated 1
run 4, bronze.other: skipped
run 4, bronze.dim: skipped

apply
---
run 5, bronze.t: succeeded
  note: no new extract; the last is of 2025-03-05
run 5, bronze.other: succeeded
  note: no new extract; the last is of 2025-03-01
run 5, bronze.dim: restore
  note: redone from 2025-03-04, because the past of bronze.t has changed
run 5, bronze.dim as of 2025-03-04: rows_read 1, rows_written 2, updated 1
run 5, bronze.dim as of 2025-03-05: rows_read 1, rows_written 2, updated 1

query SELECT v, _valid_from, _valid_to FROM t
---
v | _valid_from          | _valid_to
C | 2025-03-04T00:00:00Z | 2025-03-05T00:00:00Z
a | 2025-03-01T00:00:00Z | 2025-03-03T00:00:00Z
b | 2025-03-03T00:00:00Z | 2025-03-04T00:00:00Z
d | 2025-03-05T00:00:00Z | NULL

query SELECT v, _valid_from, _valid_to FROM dim
---
v | _valid_from          | _valid_to
C | 2025-03-04T00:00:00Z | 2025-03-05T00:00:00Z
b | 2025-03-03T00:00:00Z | 2025-03-04T00:00:00Z
d | 2025-03-05T00:00:00Z | NULL
