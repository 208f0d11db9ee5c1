# graph --column gives the steps that make a column, and then those that use it.
write pipeline.yaml
systems: { erp: { type: csv, path: in.csv } }
bronze: { tables: { t: { source: { system: erp, derive: { n: half * 2 } }, business_key: [id], strategy: scd1 } } }
silver: { tables: { d: { logic: d.sql, strategy: replace } } }
gold: { tables: { totals: { logic: totals.sql, strategy: replace } } }
---

write d.sql
SELECT id AS nr, upper(city) AS Town, n FROM bronze.t WHERE NOT _is_deleted
---

write totals.sql
SELECT string_agg(town, ',') AS towns, sum(n) AS n FROM silver.d WHERE town <> 'LIMA'
---

write in.csv
id,City,half
1,Oslo,1
---

apply
---

pipetree graph --column t.city
---
bronze.t.City -> silver.d.Town (computed)
silver.d.Town -> the rows of gold.totals (tested)
silver.d.Town -> gold.totals.towns (aggregated)

pipetree graph --column gold.totals.n --format json
---
from_table | from_column | to_table    | to_column | how
bronze.t   | half        | bronze.t    | n         | computed
bronze.t   | n           | silver.d    | n         | copied
silver.d   | n           | gold.totals | n         | aggregated

pipetree graph --column t.half
---
bronze.t.half -> bronze.t.n (computed)
bronze.t.n -> silver.d.n (copied)
silver.d.n -> gold.totals.n (aggregated)

pipetree graph --column d.town
---
bronze.t.City -> silver.d.Town (computed)
silver.d.Town -> the rows of gold.totals (tested)
silver.d.Town -> gold.totals.towns (aggregated)

pipetree graph --column t._updated_at
---
No query makes this column of another, and none reads it.

pipetree graph --column t.citty
---
error: bronze.t has no column `citty`
  help: did you mean `City`?
exit code 1

pipetree graph --select t --format json
---
"table"  | strategy | parents | tags
bronze.t | scd1     | []      | []
