# A `logic` table gets the same corrections of DataFusion as `query`.
write pipeline.yaml

systems: { files: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    a: { source: { system: files }, strategy: replace }
    b: { source: { system: files }, strategy: replace }
    c: { source: { system: files }, strategy: replace }
silver: { tables: { both: { logic: both.sql, business_key: [id], strategy: scd1 }, rest: { logic: rest.sql, strategy: replace } } }
---

write a.csv
id,v
1,a
1,a
1,a
---

write b.csv
id,w
2,b
---

write c.csv
id
1
---

write both.sql
SELECT id, v, w FROM bronze.a FULL JOIN bronze.b USING (id)
---

write rest.sql
SELECT id FROM bronze.a EXCEPT ALL SELECT id FROM bronze.c
---

apply
---

query SELECT id, v, w FROM silver.both
---
id | v    | w
1  | a    | NULL
2  | NULL | b

query SELECT id FROM rest
---
id
1
1
