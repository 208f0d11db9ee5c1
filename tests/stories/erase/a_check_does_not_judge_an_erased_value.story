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

# A dependent without the key cannot tell whose NULL it is. It is erased all the same, and its next load says why it fails.
restart
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    t: { logic: t.sql, strategy: replace, checks: { reachable: { expect: "coalesce(mail, '') <> ''" } } }
---

write t.sql
SELECT city, mail FROM c WHERE _is_current
---

write c_2025-03-01.csv
id,mail,city
1,a,Rome
2,zz-mail,Oslo
---

apply
---

pipetree erase c --key id=2 --columns mail --with-dependents
---

gone zz-mail

write c_2025-03-02.csv
id,mail,city
1,a,Lima
2,zz-mail,Oslo
---

apply --select c
---

apply --select t
---
run 4, bronze.c: skipped
run 4, bronze.t as of 2025-03-02: failed, rows_read 2
  note: input not refreshed: bronze.c
error: bronze.t: CheckError: t.sql for 2025-03-02 fails the check reachable
  reachable: 1 row(s)
    mail = NULL
  to pass over this extract for good: pipetree apply --select bronze.t --skip-extract 2025-03-02
  values have been erased; if the check finds NULL in their place, let it pass NULL
  help: correct the rows; or load them with `on_failure: warn`, or, except in a timeline, set those of an `expect` aside with `on_failure: quarantine`
Nothing was written.
exit code 1

write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    t: { logic: t.sql, strategy: replace, checks: { reachable: { expect: "mail <> ''" } } }
---

apply
---

query SELECT city, mail FROM t
---
city | mail
Lima | a
Oslo | NULL
