# The config is held against the state that the redo goes back to.
write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2 }
---

write in/t_2025-03-01.csv
id,v
1,a
---

write in/t_2025-03-02.csv
id,v
1,b
---

apply
---

write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [v], strategy: scd2 }
---

write in/t_2025-03-03.csv
id,v
1,c
---

apply --rekey
---

apply --redo-from 2025-03-02
---
run 3, bronze.t: failed
error: bronze.t: ConfigError: the config has changed: business_key is [v] in the config and [id] in the table
  help: change it back, keep the rows under the new key with --rekey, or drop the rows and load the table anew with --init
Nothing was written.
exit code 1

untouched bronze.t

apply --redo-from 2025-03-02 --rekey
---

query SELECT v, _valid_from, _valid_to FROM t
---
v | _valid_from          | _valid_to
a | 2025-03-01T00:00:00Z | NULL
b | 2025-03-02T00:00:00Z | NULL
c | 2025-03-03T00:00:00Z | NULL
