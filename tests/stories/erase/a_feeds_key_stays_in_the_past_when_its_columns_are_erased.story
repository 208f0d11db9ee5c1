# A feed's key stays in the table's past when its columns are erased.
system type: csv, path: 'in/{date}.csv'

table business_key: [id], strategy: scd2, merge: { valid_from: at, ignore_columns: [at] }

write in/2025-03-01.csv
id,mail,at
1,zz-a,2025-03-01
2,b,2025-03-01
---

write in/2025-03-02.csv
id,mail,at
1,zz-b,2025-03-02
---

apply
---

pipetree erase t --key id=1 --columns mail
---

write in/2025-03-03.csv
id,mail,at
1,zz-c,2025-03-03
---

apply
---

query --after-run <run 1> SELECT id, mail FROM t WHERE _is_current
---
id | mail
1  | NULL
2  | b

apply --redo-from 2025-03-02
---

query SELECT id, mail, _valid_from FROM t WHERE _is_current
---
id | mail | _valid_from
1  | NULL | 2025-03-01T00:00:00Z
2  | b    | 2025-03-01T00:00:00Z

gone zz
