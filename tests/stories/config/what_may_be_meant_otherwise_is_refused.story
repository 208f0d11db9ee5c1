write pipeline.yaml
defaults: { warehouse: "${WH}" }
systems:
  erp: { type: csv, path: in.csv }
bronze:
  tables:
    t: { source: { system: erp }, strategy: replace }
---

load
id
1
---
error: defaults.warehouse: the location has ${WH}, which nothing has expanded
  help: write the folder or the URL itself; or leave it out of the config, and give it as --warehouse "$WH"
exit code 1

table strategy: replace
apply --warehouse data
---

pipetree vacuum --warehouse data --retain 3m
---
error: invalid value '3m' for '--retain <TIME>': `m` may mean minutes or months; write it as in 3min or 3months
For more information, try '--help'.
exit code 2

pipetree vacuum --warehouse data --retain 3min
---

pipetree query "SELECT id FROM t" --warehouse data --format csv
---
id
1
