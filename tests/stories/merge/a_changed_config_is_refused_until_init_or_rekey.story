# A changed config is refused until --init or --rekey.
table business_key: [id], strategy: scd2, unknown_member: true

load
id,sku,v
1,10,x
2,20,x
---

table business_key: [id], strategy: scd1, unknown_member: true

apply --rekey
---
run 2, bronze.t: failed
error: bronze.t: ConfigError: the config has changed: strategy is scd1 in the config and scd2 in the table
  help: change it back, or drop the rows and load the table anew with --init
Nothing was written.
exit code 1

unchanged bronze.t

table business_key: [v], strategy: scd2, unknown_member: true

apply --rekey
---
run 3, bronze.t: failed, rows_read 2
error: bronze.t: DataError: --rekey is refused, because stored rows share the new business_key
  shared: v = x
  help: choose a key that is unique among them, or drop the rows and load the table anew with --init
Nothing was written.
exit code 1

unchanged bronze.t

table business_key: [sku], strategy: scd2, unknown_member: true

apply
---
run 4, bronze.t: failed
error: bronze.t: ConfigError: the config has changed: business_key is [sku] in the config and [id] in the table
  help: change it back, keep the rows under the new key with --rekey, or drop the rows and load the table anew with --init
Nothing was written.
exit code 1

apply --rekey
---
run 5, bronze.t: rows_read 2, unchanged 2

load
id,sku,v
9,10,x
---

query SELECT id, sku, _is_current FROM t
---
id   | sku | _is_current
1    | 10  | false
2    | 20  | true
9    | 10  | true
NULL | -1  | true

table business_key: [id], strategy: scd1

apply --init
---

query SELECT * FROM t
---
id | sku | v | _inserted_at | _updated_at | _is_deleted | _execution_id | _source_system
9  | 10  | x | run 7        | run 7       | false       | run 7         | erp
