# `--as-of` gives what a query about an earlier day gave then, and its day is `current_date`.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
---

write c_2025-03-01.csv
id,city
1,Lima
2,Oslo
---

write c_2025-03-02.csv
id,city
1,Riga
2,Oslo
---

write c_2025-03-03.csv
id,city
1,Rome
2,Oslo
---

apply
---

query --as-of 2025-03-02 SELECT id, city FROM c WHERE _valid_from <= '2025-03-01' AND (_valid_to > '2025-03-01' OR _valid_to IS NULL)
---
id | city
1  | Lima
2  | Oslo

query --as-of 2025-03-02 SELECT id, city FROM c WHERE _valid_to IS NULL
---
id | city
1  | Riga
2  | Oslo

query --as-of 2025-03-02 SELECT id, city FROM c WHERE _valid_from >= current_date
---
id | city
1  | Riga
