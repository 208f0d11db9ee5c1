# Run again without the erased values, the second date would seem to have changed nothing.
write pipeline.yaml
systems: { erp: { type: csv, path: "t_{date}.csv" } }
bronze: { tables: { t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } } } }
gold: { tables: { per_city: { logic: per_city.sql, business_key: [city], strategy: scd2 } } }
---

write per_city.sql
SELECT city, count(*) AS people FROM bronze.t WHERE _is_current GROUP BY city
---

write t_2025-03-01.csv
id,city,mail
1,Oslo,old@example.com
2,Oslo,two@example.com
3,Lima,three@example.com
---

write t_2025-03-02.csv
id,city,mail
1,Oslo,new@example.com
2,Oslo,two@example.com
3,Oslo,three@example.com
---

apply
---

pipetree erase t --key id=1 --columns mail
---

pipetree explain t --key id=1 --on 2025-03-02
---
bronze.t, id = 1, on 2025-03-02: updated (run <run 1+>)
  source  the run read t_2025-03-02.csv
  table   updated
  lacks   the steps of that run, as some of the key's values have been erased since

pipetree explain t --key id=3 --on 2025-03-02
---
bronze.t, id = 3, on 2025-03-02: updated (run <run 1+>)
  source   t_2025-03-02.csv has the key on line 4
  changes  updated: city Lima → Oslo
             WHEN (batch."city" IS DISTINCT FROM stored."city") OR … THEN 'update'
  table    valid from 2025-03-01 until 2025-03-02: city = Lima, mail = three@example.com
           valid from 2025-03-02 on: city = Oslo, mail = three@example.com

pipetree erase t --key id=3
---

pipetree explain per_city --key city=Oslo --on 2025-03-02
---
gold.per_city, city = Oslo, on 2025-03-02: updated (run <run 1+>)
  table  updated: people 2 → 3
  lacks  the steps of that run, as an erasure has changed bronze.t since
