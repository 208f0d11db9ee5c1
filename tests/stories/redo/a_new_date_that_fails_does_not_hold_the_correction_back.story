# A new date that fails does not hold the correction back.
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

write in/t_2025-03-04.csv
id,v
one,c
---

apply --redo-from 2025-03-02
---
run 2, bronze.t: restore
  note: put back to before 2025-03-02, to merge again from there
run 2, bronze.t as of 2025-03-02: rows_read 2, rows_written 4, updated 2
run 2, bronze.t as of 2025-03-03: rows_read 2, rows_written 4, updated 2
run 2, bronze.t as of 2025-03-04: failed
error: bronze.t: SourceError: in/t_2025-03-04.csv: line 2, column id: `one` does not fit the column's type, bigint
  help: correct the extract, or pin the column to string with `columns: { id: string }`; for another spelling set `decimal`, `thousands` or `null_values`
The earlier dates are committed.
exit code 1

query SELECT sk, v, _valid_from, _valid_to FROM t
---
sk | v | _valid_from          | _valid_to
1  | a | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
2  | x | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
3  | B | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
4  | c | 2025-03-03T00:00:00Z | NULL
5  | y | 2025-03-03T00:00:00Z | NULL
6  | X | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
