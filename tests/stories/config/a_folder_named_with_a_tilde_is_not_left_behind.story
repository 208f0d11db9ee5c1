write ~/data/README
An earlier release has made this folder.
---

write pipeline.yaml
defaults: { warehouse: ~/data }
systems: { erp: { type: csv, path: in.csv } }
bronze:
  tables:
    t: { source: { system: erp }, strategy: replace }
---

load
id
1
---
error: defaults.warehouse: `~` is the home folder, and there is also the folder ~/data
  help: move that one to the home folder, or name it with ./ before the ~
exit code 1

write pipeline.yaml
defaults: { warehouse: ./~/data }
systems: { erp: { type: csv, path: in.csv } }
bronze:
  tables:
    t: { source: { system: erp }, strategy: replace }
---

apply
---

query SELECT id FROM t
---
id
1
