load
id,_updated_at,_is_deleted
1,2025-03-01,no
---
run 1, bronze.t: failed
error: bronze.t: SchemaError: in.csv: pipetree has audit columns of the names _is_deleted, _updated_at
  help: keep them with `rename: { _is_deleted: source_is_deleted, _updated_at: source_updated_at }`, or leave them out with `exclude_columns: [_is_deleted, _updated_at]` under `source`
Nothing was written.
exit code 1

table source: { system: erp, exclude_columns: [_is_deleted] }, business_key: [id], strategy: scd2, rename: { _updated_at: changed }
apply
---

query SELECT id, changed, _is_deleted FROM t
---
id | changed    | _is_deleted
1  | 2025-03-01 | false
