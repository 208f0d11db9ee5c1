# A check does not judge an erased value. It still judges other keys, and other checks judge this one.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }, max_quarantined_ratio: 1, checks: { reachable: { expect: mail IS NOT NULL, on_failure: fail }, placed: { expect: city IS NOT NULL, on_failure: fail } } }
---

write c_2025-03-01.csv
id,mail,city
1,a,Rome
2,zz-mail,Rome
---

apply
---

pipetree erase c --key id=2 --columns mail
---

write c_2025-03-02.csv
id,mail,city
1,a,Rome
2,zz-mail,Oslo
---

apply
---

write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }, max_quarantined_ratio: 1, checks: { reachable: { expect: mail IS NOT NULL, on_failure: quarantine }, placed: { expect: city IS NOT NULL, on_failure: quarantine } } }
---

write c_2025-03-03.csv
id,mail,city
1,,Lima
2,zz-mail,Riga
---

write c_2025-03-04.csv
id,mail,city
1,a,Rome
2,zz-mail,
---

apply
---

query SELECT id, mail, city FROM c
---
id | mail | city
1  | a    | Rome
2  | NULL | Oslo
2  | NULL | Riga
2  | NULL | Rome

query SELECT reason, row FROM _meta.quarantine
---
reason    | row
placed    | {"id":2,"mail":null,"city":null}
reachable | {"id":1,"mail":null,"city":"Lima"}

gone zz-mail
