# No file has the row any more, but its values were the bounds of one. The tables keep the past that they have.
write pipeline.yaml
systems: { erp: { type: csv, path: in.csv } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    h: { logic: h.sql, strategy: replace }
---

write h.sql
SELECT id, name FROM t WHERE _is_current
---

write in.csv
id,name
7,Bob
8,Cy
42,Zelda
---

apply
---

# This leaves a checkpoint with her values.
apply
---

pipetree vacuum --retain 0s
---

write in.csv
id,name
7,Bob
8,Cy
---

apply
---

pipetree vacuum --retain 0s
---

write in.csv
id,name
7,Bo
8,Cy
---

apply
---

# The dependent has no row of hers, so it need not be named.
pipetree erase t --key id=42
---

gone Zelda

query --after-run <run 3> SELECT id, name FROM h
---
id | name
7  | Bob
8  | Cy

pipetree verify
---

# So it is for a key that no table has any more.
restart
table business_key: [id], strategy: scd1, merge: { snapshot: true, delete_mode: hard }

load
id,name
7,Bob
8,Cy
42,Zelda
---

load
id,name
7,Bob
8,Cy
---

pipetree vacuum --retain 0s
---

pipetree erase t --key id=42 --force
---

gone Zelda

pipetree verify
---

query SELECT id, name FROM t
---
id | name
7  | Bob
8  | Cy
