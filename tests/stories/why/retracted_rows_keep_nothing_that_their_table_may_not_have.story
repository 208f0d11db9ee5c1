# A column that is excluded later leaves the retracted rows too. The value is the greatest, which the Delta log has too.
write pipeline.yaml
systems: { erp: { type: csv, path: "t_{date}.csv" } }
bronze: { tables: { t: { source: { system: erp }, business_key: [id], strategy: scd2 } } }
---

write t_2025-03-01.csv
id,city,card
1,Olso,card-4711
2,Lima,a
3,Pune,b
---

apply
---

write t_2025-03-01.csv
id,city,card
1,Oslo,card-4711
2,Lima,a
3,Pune,b
---

apply --redo-from 2025-03-01
---

query SELECT id, city, card FROM retracted(t)
---
id | city | card
1  | Olso | card-4711

write pipeline.yaml
systems: { erp: { type: csv, path: "t_{date}.csv" } }
bronze: { tables: { t: { source: { system: erp, exclude_columns: [card] }, business_key: [id], strategy: scd2 } } }
---

apply --init
---

pipetree vacuum --retain 0s
---

query SELECT id, city FROM retracted(t)
---
id | city
1  | Olso

gone card-4711

# They follow a column to its new name, so that an erasure finds its values.
restart

write pipeline.yaml
systems: { erp: { type: csv, path: "t_{date}.csv" } }
bronze: { tables: { t: { source: { system: erp }, business_key: [id], strategy: scd2 } } }
---

write t_2025-03-01.csv
id,mail,city
1,wrong@example.com,Olso
2,typo@example.com,Lima
---

apply
---

write t_2025-03-01.csv
id,mail,city
1,one@example.com,Oslo
2,two@example.com,Lima
---

apply --redo-from 2025-03-01
---

write pipeline.yaml
systems: { erp: { type: csv, path: "t_{date}.csv" } }
bronze: { tables: { t: { source: { system: erp }, rename: { mail: email, id: nr }, business_key: [nr], strategy: scd2 } } }
---

apply --init
---

pipetree erase t --key nr=1 --columns email
---

query SELECT nr, email FROM retracted(t)
---
nr | email
1  | NULL
2  | typo@example.com

gone wrong@example.com

gone one@example.com
