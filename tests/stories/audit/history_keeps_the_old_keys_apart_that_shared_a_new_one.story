# Two old keys had the code 7 at once, and a third went from 8 to 9. Under the new key none of that is an update.
table business_key: [id], strategy: scd2, merge: { snapshot: true }

load --as-of 2025-02-28
id,code,city
1,7,Oslo
---

load --as-of 2025-03-01
id,code,city
1,7,Oslo
2,7,Lima
3,8,Pune
---

load --as-of 2025-03-02
id,code,city
1,7,Oslo
3,9,Pune
---

table business_key: [code], strategy: scd2, merge: { snapshot: true }

load --rekey --as-of 2025-03-03
id,code,city
1,7,Riga
3,9,Pune
---

pipetree history t --key code=7
---
2025-02-28  inserted in run <run 1>, from in.csv
    id: 1
    city: Oslo
2025-03-01  inserted in run <run 2>, from in.csv
    id: 2
    city: Lima
2025-03-02  deleted in run <run 3>, from in.csv
    id: was 2
    city: was Lima
2025-03-03  updated in run <run 4>, from in.csv
    city: Oslo → Riga

pipetree history t --key code=8
---
2025-03-01  inserted in run <run 2>, from in.csv
    id: 3
    city: Pune
2025-03-02  deleted in run <run 3>, from in.csv
    id: was 3
    city: was Pune
