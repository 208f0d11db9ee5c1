# A lifted guard waits for the date of the redo that needs it.
write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
---

write in/t_2025-03-01.csv
id,v
1,a
2,a
3,a
---

write in/t_2025-03-02.csv
id,v
1,b
2,a
3,a
---

write in/t_2025-03-03.csv
id,v
1,b
2,a
3,a
---

apply
---

write in/t_2025-03-03.csv
id,v
1,b
---

apply --redo-from 2025-03-02
---
run 2, bronze.t as of 2025-03-03: failed, rows_read 1
error: bronze.t: SnapshotGuardError: 2 of 3 active keys are missing from in/t_2025-03-03.csv, more than 0.5
  missing: id = 2, 3
  to pass over this extract for good: pipetree apply --select bronze.t --redo-from 2025-03-02 --skip-extract 2025-03-03
  no date of this redo is committed
  help: if they are really gone, raise merge.snapshot_max_missing_ratio, or run once: pipetree apply --select bronze.t --redo-from 2025-03-02 --max-missing-ratio 0.67
Nothing was written.
exit code 1

apply --redo-from 2025-03-02 --max-missing-ratio 1
---

apply --redo-from 2025-03-02
---

write in/t_2025-03-03.csv
id,v
2,a
---

apply --redo-from 2025-03-02
---
run 5, bronze.t as of 2025-03-03: failed, rows_read 1
error: bronze.t: SnapshotGuardError: 2 of 3 active keys are missing from in/t_2025-03-03.csv, more than 0.5
  missing: id = 1, 3
  to pass over this extract for good: pipetree apply --select bronze.t --redo-from 2025-03-02 --skip-extract 2025-03-03
  no date of this redo is committed
  help: if they are really gone, raise merge.snapshot_max_missing_ratio, or run once: pipetree apply --select bronze.t --redo-from 2025-03-02 --max-missing-ratio 0.67
Nothing was written.
exit code 1
