# A sum names the rows that have changed or left, and each of those is followed to its line.
write pipeline.yaml
systems: { erp: { type: csv, path: "{object}_{date}.csv" } }
bronze:
  tables:
    shop: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    sale: { source: { system: erp }, business_key: [id], strategy: scd1, merge: { snapshot: true } }
silver: { tables: { sold: { logic: sold.sql, business_key: [nr], strategy: scd2, merge: { snapshot: true } } } }
gold:
  tables:
    total: { logic: total.sql, business_key: [town], strategy: scd2, merge: { snapshot: true } }
    busy: { logic: busy.sql, strategy: replace }
---

write sold.sql
SELECT sale.id AS nr, sale.shop, upper(shop.city) AS town, amount
FROM bronze.sale LEFT JOIN bronze.shop ON shop.id = sale.shop AND shop._is_current
WHERE NOT sale._is_deleted
---

write total.sql
SELECT town, sum(amount) AS amount FROM silver.sold WHERE _is_current GROUP BY town
UNION ALL SELECT 'all', sum(amount) FROM bronze.sale WHERE NOT _is_deleted
---

write busy.sql
SELECT DISTINCT city FROM bronze.shop WHERE _is_current AND id IN (SELECT shop FROM bronze.sale WHERE NOT _is_deleted)
---

write shop_2025-03-01.csv
id,city
1,Oslo
2,Lima
---

write shop_2025-03-02.csv
id,city
1,Oslo
2,Lima
---

write sale_2025-03-01.csv
id,shop,amount
1,1,10
2,1,20
3,1,30
4,1,40
5,1,50
6,2,60
---

write sale_2025-03-02.csv
id,shop,amount
1,1,10
2,1,25
3,1,30
4,1,40
6,2,60
---

apply
---
run 1, bronze.shop as of 2025-03-01: rows_read 2, rows_written 2, inserted 2
run 1, bronze.shop as of 2025-03-02: rows_read 2, unchanged 2
run 1, bronze.sale as of 2025-03-01: rows_read 6, rows_written 6, inserted 6
run 1, bronze.sale as of 2025-03-02: rows_read 5, rows_written 2, updated 1, deleted 1, snapshot_deleted 1, unchanged 4
  note: snapshot: 1 key(s) not in the source were deleted
run 1, silver.sold as of 2025-03-01: rows_read 6, rows_written 6, inserted 6
run 1, silver.sold as of 2025-03-02: rows_read 5, rows_written 3, updated 1, deleted 1, snapshot_deleted 1, unchanged 4
  note: snapshot: 1 key(s) not in the source were deleted
run 1, gold.total as of 2025-03-01: rows_read 3, rows_written 3, inserted 3
run 1, gold.total as of 2025-03-02: rows_read 3, rows_written 4, updated 2, unchanged 1
run 1, gold.busy as of 2025-03-02: rows_read 2, rows_written 2, inserted 2

pipetree explain total --key town=OSLO
---
gold.total, town = OSLO, on 2025-03-02: updated (run <run 1+>)
  source   total.sql for 2025-03-02 gives one row with the key
  changes  updated: amount 150 → 105
             WHEN (batch."amount" IS DISTINCT FROM stored."amount") THEN 'update'
  table    valid from 2025-03-01 until 2025-03-02: amount = 150
           valid from 2025-03-02 on: amount = 105
  parents  4 rows of silver.sold feed the key; new or changed since the run before: nr = 2; no longer among them: nr = 5
           no row of bronze.sale feeds the key
  silver.sold, nr = 2, on 2025-03-02: updated (run <run 1+>)
    source   sold.sql for 2025-03-02 gives one row with the key
    changes  updated: amount 20 → 25
               WHEN (batch."shop" IS DISTINCT FROM stored."shop") OR … THEN 'update'
    table    valid from 2025-03-01 until 2025-03-02: shop = 1, town = OSLO, amount = 20
             valid from 2025-03-02 on: shop = 1, town = OSLO, amount = 25
    parents  one row of bronze.sale feeds the key: id = 2
             one row of bronze.shop feeds the key: id = 1
    bronze.sale, id = 2, on 2025-03-02: updated (run <run 1+>)
      source   sale_2025-03-02.csv has the key on line 3
      changes  updated: amount 20 → 25
                 WHEN (batch."shop" IS DISTINCT FROM stored."shop") OR … THEN 'update'
    bronze.shop, id = 1, on 2025-03-01: inserted (run <run 1>)
      source   shop_2025-03-01.csv has the key on line 2
      changes  inserted: the key has no current version
                 WHEN stored._is_current IS NULL THEN 'insert'
      table    valid from 2025-03-01 on: city = Oslo
  silver.sold, nr = 5, on 2025-03-02: deleted (run <run 1+>)
    source   no row of sold.sql for 2025-03-02 has the key
    changes  deleted: the key is active, and the snapshot lacks it
               WHEN batch."nr" IS NULL THEN 'missing'
    table    valid from 2025-03-01 until its deletion on 2025-03-02: shop = 1, town = OSLO, amount = 50
    parents  no row of bronze.sale feeds the key; no longer among them: id = 5
             no row of bronze.shop feeds the key; no longer among them: id = 1
    bronze.sale, id = 5, on 2025-03-02: deleted (run <run 1+>)
      source   no row of sale_2025-03-02.csv has the key
      changes  deleted: the key is active, and the snapshot lacks it
                 WHEN batch."id" IS NULL THEN 'missing'

pipetree explain total --key town=all --on 2025-03-01
---
gold.total, town = all, on 2025-03-01: inserted (run <run 1+>)
  source   total.sql for 2025-03-01 gives one row with the key
  changes  inserted: the key has no current version
             WHEN stored._is_current IS NULL THEN 'insert'
  table    valid from 2025-03-01 on: amount = 210
  parents  no row of silver.sold feeds the key
           6 rows of bronze.sale feed the key

pipetree explain busy --key city=Lima
---
gold.busy, city = Lima, on 2025-03-02: inserted (run <run 1+>)
  source    busy.sql for 2025-03-02 gives one row with the key
  inserted  the row is stored as it is
  parents   the query reads bronze.sale as it was after run <run 1+> in a subquery, or in another way that cannot be traced to single rows
            one row of bronze.shop feeds the key: id = 2
  bronze.shop, id = 2, on 2025-03-01: inserted (run <run 1>)
    source   shop_2025-03-01.csv has the key on line 3
    changes  inserted: the key has no current version
               WHEN stored._is_current IS NULL THEN 'insert'
    table    valid from 2025-03-01 on: city = Lima

pipetree erase shop --key id=1 --columns city --with-dependents --except total --force
---
bronze.shop: succeeded, erase: 0 row(s) removed, 1 row(s) changed
  erased: city of 1 key(s), by id
  its old files go, so no run so far can be replayed
  not erased: its sources, shop_2025-03-01.csv, shop_2025-03-02.csv
  not erased: gold.total, as --except names it
silver.sold: succeeded, erase: 0 row(s) removed, 6 row(s) changed
  erased: town of 1 key(s), by shop
  its old files go, so no run so far can be replayed
gold.busy: succeeded, erase: 0 row(s) removed, 0 row(s) changed
  built again from its parents, as it has the values and not their key
  no run before <run 1+> can be restored any more, and no run so far can be replayed
Run <run 2>: 3 succeeded.

pipetree explain shop --key id=1 --on 2025-03-01
---
bronze.shop, id = 1, on 2025-03-01: inserted (run <run 1>)
  source  the run read shop_2025-03-01.csv
  table   inserted
  lacks   the steps of that run, as some of the key's values have been erased since

pipetree explain sold --key nr=1 --on 2025-03-01
---
silver.sold, nr = 1, on 2025-03-01: inserted (run <run 1+>)
  source   sold.sql for 2025-03-01 gives one row with the key
  changes  inserted: the key has no current version
             WHEN stored._is_current IS NULL THEN 'insert'
  table    valid from 2025-03-01 on: shop = 1, town = NULL, amount = 10
  parents  one row of bronze.sale feeds the key: id = 1
           one row of bronze.shop feeds the key: id = 1
  bronze.sale, id = 1, on 2025-03-01: inserted (run <run 1>)
    source   sale_2025-03-01.csv has the key on line 2
    changes  inserted: the table has no row for the key; shop = 1, amount = 10
               WHEN stored._is_deleted IS NULL THEN 'insert'
  bronze.shop, id = 1, on 2025-03-01: inserted (run <run 1>)
    source  the run read shop_2025-03-01.csv
    table   inserted
    lacks   the steps of that run, as some of the key's values have been erased since
