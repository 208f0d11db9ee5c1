# In a backfill a query sees another dated table as it was on that date.
write pipeline.yaml
defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd1, merge: { snapshot: true }, checks: { known: { query: known.sql } } }
    z_customer: { source: { system: erp }, strategy: replace }
---

write known.sql
SELECT id, customer FROM result AS o
WHERE NOT EXISTS (SELECT 1 FROM bronze.z_customer AS c WHERE c.id = o.customer) -- none is wanted
---

write in/z_customer_2025-03-01.csv
id
7
---

write in/t_2025-03-01.csv
id,customer
1,7
---

write in/z_customer_2025-03-02.csv
id
8
---

write in/t_2025-03-02.csv
id,customer
1,8
---

apply
---

query SELECT customer FROM t
---
customer
8
