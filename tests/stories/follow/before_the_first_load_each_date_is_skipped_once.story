# Before the first load each date is skipped once.
write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { on_duplicates: fail } }
---

write in/t_2025-03-01.csv
id,v
1,a
1,b
---

write in/t_2025-03-02.csv
id,v
1,a
1,b
---

write in/t_2025-03-03.csv
id,v
1,a
---

apply --skip-extract 2025-03-01
---
run 1, bronze.t as of 2025-03-02: failed, rows_read 2
  note: in/t_2025-03-01.csv is skipped for good
error: bronze.t: DataError: in/t_2025-03-02.csv has rows that tie for their key and differ, and on_duplicates is fail
  tied: id = 1
  to pass over this extract for good: pipetree apply --select bronze.t --skip-extract 2025-03-02
  help: correct the extract, order the rows with merge.sequence_by, which takes _position for the order of a file's lines, or keep the greatest row with `on_duplicates: resolve` under `merge`
Nothing was written.
exit code 1

apply --skip-extract 2025-03-02
---

query SELECT v, _valid_from, _valid_to FROM t
---
v | _valid_from          | _valid_to
a | 2025-03-03T00:00:00Z | NULL
