# dbt's delete marker under another name is asked for.
table business_key: [id], strategy: scd2, merge: { snapshot: true }

write old.csv
id,v,dbt_valid_from,dbt_valid_to,gone
1,a,2025-01-01,2025-02-01,False
1,a,2025-02-01,,True
2,b,2025-01-01,,False
---

pipetree import t old.csv --from dbt
---
bronze.t: failed
Run <run 1>: 1 failed (bronze.t).
error: bronze.t: SchemaError: the column gone of old.csv may be dbt's marker of a delete, under another name
  help: if it is, add --deleted gone; if it is an ordinary column, pin it to its type, as in `columns: { gone: boolean }`
Nothing was written.
exit code 1

pipetree import t old.csv --from dbt --deleted gone
---

query SELECT id, _is_current, _is_deleted FROM t
---
id | _is_current | _is_deleted
1  | false       | true
2  | true        | false
