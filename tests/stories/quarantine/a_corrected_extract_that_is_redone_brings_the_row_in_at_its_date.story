# A corrected extract that is redone brings the row in at its date.
write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }, checks: { positive: { expect: v > 0, on_failure: quarantine } }, max_quarantined_ratio: 1 }
---

write in/t_2025-03-01.csv
id,v
1,1
2,5
---

write in/t_2025-03-02.csv
id,v
1,-2
2,5
---

write in/t_2025-03-03.csv
id,v
1,3
2,5
---

apply
---
run 1, bronze.t as of 2025-03-01: rows_read 2, rows_written 2, inserted 2
run 1, bronze.t as of 2025-03-02: rows_read 2, unchanged 1, quarantined 1
  note: 1 row(s) quarantined; to see them: pipetree quarantine bronze.t --run <run 1+>
  warning: quarantine
run 1, bronze.t as of 2025-03-03: rows_read 2, rows_written 2, updated 1, unchanged 1

query SELECT id, v, _valid_from, _valid_to FROM t
---
id | v | _valid_from          | _valid_to
1  | 1 | 2025-03-01T00:00:00Z | 2025-03-03T00:00:00Z
1  | 3 | 2025-03-03T00:00:00Z | NULL
2  | 5 | 2025-03-01T00:00:00Z | NULL

write in/t_2025-03-02.csv
id,v
1,2
2,5
---

apply --redo-from 2025-03-02
---

query SELECT id, v, _valid_from, _valid_to FROM t
---
id | v | _valid_from          | _valid_to
1  | 1 | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
1  | 2 | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
1  | 3 | 2025-03-03T00:00:00Z | NULL
2  | 5 | 2025-03-01T00:00:00Z | NULL
