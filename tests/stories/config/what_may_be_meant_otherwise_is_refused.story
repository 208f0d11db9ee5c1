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
error: pipeline.yaml has 1 error(s)
  line 1: defaults.warehouse: the variable WH is not set
    help: give it with --var WH=VALUE, in the environment or under `vars`; or write ${WH:-default}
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
