# A failing date leaves the table as it was and the next run does not try again.
write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
---

write in/t_2025-03-01.csv
id,v
1,a
2,x
---

write in/t_2025-03-02.csv
id,v
1,b
2,x
---

write in/t_2025-03-03.csv
id,v
1,c
2,y
---

apply
---

write in/t_2025-03-02.csv
id,v
1,B
2,X
---

write in/t_2025-03-03.csv
id,v
one,c
---

apply --redo-from 2025-03-02
---
run 2, bronze.t as of 2025-03-03: failed
error: bronze.t: SourceError: in/t_2025-03-03.csv: line 2, column id: `one` does not fit the column's type, bigint
  no date of this redo is committed
  help: correct the extract, or pin the column to string with `columns: { id: string }`; for another spelling set `decimal`, `thousands` or `null_values`
Nothing was written.
exit code 1

untouched bronze.t

apply
---
run 3, bronze.t: failed
  note: no new extract; the last is of 2025-03-03
error: bronze.t: LeftOutError: in/t_2025-03-02.csv has changed since it was merged, and the change is left out
  in/t_2025-03-03.csv has changed since it was merged, and the change is left out
  help: `pipetree apply --select bronze.t --redo-from 2025-03-02` takes it in, as `on_changed_past: redo` under `source` does by itself; `pipetree apply --select bronze.t --skip-extract 2025-03-02 --skip-extract 2025-03-03` leaves the table as it is
Nothing was written.
exit code 1

untouched bronze.t

query SELECT sk, v, _valid_from, _valid_to FROM t
---
sk | v | _valid_from          | _valid_to
1  | a | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
2  | x | 2025-03-01T00:00:00Z | 2025-03-03T00:00:00Z
3  | b | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
4  | c | 2025-03-03T00:00:00Z | NULL
5  | y | 2025-03-03T00:00:00Z | NULL

write in/t_2025-03-03.csv
id,v
1,c
2,y
---

apply --redo-from 2025-03-02
---

query SELECT sk, v, _valid_from, _valid_to FROM t
---
sk | v | _valid_from          | _valid_to
1  | a | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
2  | x | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
3  | B | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
4  | c | 2025-03-03T00:00:00Z | NULL
5  | y | 2025-03-03T00:00:00Z | NULL
6  | X | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z

pipetree verify
---

# The same after a vacuum.
restart
write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
---

write in/t_2025-03-01.csv
id,v
1,a
2,x
---

write in/t_2025-03-02.csv
id,v
1,b
2,x
---

write in/t_2025-03-03.csv
id,v
1,c
2,y
---

apply
---

write in/t_2025-03-02.csv
id,v
1,B
2,X
---

pipetree vacuum --retain 0s
---

write in/t_2025-03-03.csv
id,v
one,c
---

apply --redo-from 2025-03-02
---
run 2, bronze.t as of 2025-03-03: failed
error: bronze.t: SourceError: in/t_2025-03-03.csv: line 2, column id: `one` does not fit the column's type, bigint
  no date of this redo is committed
  help: correct the extract, or pin the column to string with `columns: { id: string }`; for another spelling set `decimal`, `thousands` or `null_values`
Nothing was written.
exit code 1

untouched bronze.t

apply
---
run 3, bronze.t: failed
  note: no new extract; the last is of 2025-03-03
error: bronze.t: LeftOutError: in/t_2025-03-02.csv has changed since it was merged, and the change is left out
  in/t_2025-03-03.csv has changed since it was merged, and the change is left out
  help: `pipetree apply --select bronze.t --redo-from 2025-03-02` takes it in, as `on_changed_past: redo` under `source` does by itself; `pipetree apply --select bronze.t --skip-extract 2025-03-02 --skip-extract 2025-03-03` leaves the table as it is
Nothing was written.
exit code 1

untouched bronze.t

query SELECT sk, v, _valid_from, _valid_to FROM t
---
sk | v | _valid_from          | _valid_to
1  | a | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
2  | x | 2025-03-01T00:00:00Z | 2025-03-03T00:00:00Z
3  | b | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
4  | c | 2025-03-03T00:00:00Z | NULL
5  | y | 2025-03-03T00:00:00Z | NULL

write in/t_2025-03-03.csv
id,v
1,c
2,y
---

apply --redo-from 2025-03-02
---

query SELECT sk, v, _valid_from, _valid_to FROM t
---
sk | v | _valid_from          | _valid_to
1  | a | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
2  | x | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
3  | B | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
4  | c | 2025-03-03T00:00:00Z | NULL
5  | y | 2025-03-03T00:00:00Z | NULL
6  | X | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z

pipetree verify
---
