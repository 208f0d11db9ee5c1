# To be shown as they were, scd1, `replace` and timelines need the old files. A later table has no rows.
write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd1 }
---

write in/t_2025-03-01.csv
id,v
1,a
---

apply
---

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd1 }
    u: { source: { system: erp }, business_key: [id], strategy: scd1 }
---

write in/t_2025-03-02.csv
id,v
1,b
---

write in/u_2025-03-02.csv
id,v
1,c
---

apply
---

query --after-run <run 1> SELECT v FROM t UNION ALL SELECT v FROM u
---
v
a

pipetree vacuum --retain 0s
---

pipetree query 'SELECT v FROM t' --after-run <run 1>
---
error: bronze.t: vacuum has removed its state after run <run 1>; the oldest run left is <run 2>
  help: name that run or a later one; `vacuum --retain` says how long old states are kept
exit code 1

# The same for `replace`.
restart
write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, strategy: replace }
---

write in/t_2025-03-01.csv
id,v
1,a
---

apply
---

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, strategy: replace }
    u: { source: { system: erp }, strategy: replace }
---

write in/t_2025-03-02.csv
id,v
1,b
---

write in/u_2025-03-02.csv
id,v
1,c
---

apply
---

query --after-run <run 1> SELECT v FROM t UNION ALL SELECT v FROM u
---
v
a

pipetree vacuum --retain 0s
---

pipetree query 'SELECT v FROM t' --after-run <run 1>
---
error: bronze.t: vacuum has removed its state after run <run 1>; the oldest run left is <run 2>
  help: name that run or a later one; `vacuum --retain` says how long old states are kept
exit code 1

# The same for a timeline.
restart
write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, strategy: timeline }
---

write in/t_2025-03-01.csv
id,v
1,a
---

apply
---

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, strategy: timeline }
    u: { source: { system: erp }, strategy: timeline }
---

write in/t_2025-03-02.csv
id,v
1,b
---

write in/u_2025-03-02.csv
id,v
1,c
---

apply
---

query --after-run <run 1> SELECT v FROM t UNION ALL SELECT v FROM u
---
v
a

pipetree vacuum --retain 0s
---

pipetree query 'SELECT v FROM t' --after-run <run 1>
---
error: bronze.t: vacuum has removed its state after run <run 1>; the oldest run left is <run 2>
  help: name that run or a later one; `vacuum --retain` says how long old states are kept
exit code 1
