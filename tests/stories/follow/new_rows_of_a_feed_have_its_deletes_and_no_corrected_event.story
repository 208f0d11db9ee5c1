# The new rows of a feed have its deletes, and no event that was corrected.
write pipeline.yaml
systems: { erp: { type: csv, path: in.csv } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { valid_from: at, delete_when: "op = 'D'" } }
    seen: { logic: seen.sql, strategy: append }
---

write seen.sql
SELECT id, v, op FROM new_rows(t)
---

load
id,v,op,at
1,a,U,2025-03-01
2,b,U,2025-03-01
---

write in.csv
id,v,op,at
1,typo,U,2025-03-02
2,b,D,2025-03-02
---

apply --select t
---

load
id,v,op,at
1,c,U,2025-03-02
---

query SELECT id, v, op FROM seen
---
id | v | op
1  | a | U
1  | c | U
2  | b | D
2  | b | U
