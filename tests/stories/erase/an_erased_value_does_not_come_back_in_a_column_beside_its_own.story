# An erased value does not come back in a new column beside its own.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
---

write c_2025-03-01.csv
id,mail
1,a
2,zz-mail
---

apply
---

pipetree erase c --key id=2 --columns mail
---

write c_2025-03-02.csv
id,mail,email
1,,a
2,,zz-mail
---

apply
---
run 3, bronze.c as of 2025-03-02: failed
error: bronze.c: SchemaError: c_2025-03-02.csv: `mail` has erased values, and the new column `email` may have them too
  help: if it has not, pin it: `columns: { email: string }`; if it has, list it under `exclude_columns`, or pin it and erase those keys in it after the load
Nothing was written.
exit code 1

gone zz-mail

write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    c: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }, columns: { email: string } }
---

apply
---

pipetree erase c --key id=2 --columns email
---

query SELECT id, email FROM c WHERE _is_current
---
id | email
1  | a
2  | NULL

gone zz-mail
