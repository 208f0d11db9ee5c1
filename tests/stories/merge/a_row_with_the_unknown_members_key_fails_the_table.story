# A row with the unknown member's key fails the table.
table business_key: [id], strategy: scd1, unknown_member: true

load
id,v
1,a
---

load
id,v
-1,a
---
run 2, bronze.t: failed, rows_read 1
error: bronze.t: DataError: in.csv has a row with the unknown member's key, id = -1
  help: correct the extract, leave the row out with source.where, or remove `unknown_member`
Nothing was written.
exit code 1

unchanged bronze.t

# A boolean key has no value to spare for the unknown member.
restart
table business_key: [id], strategy: scd1, unknown_member: true

load
id
true
---
run 1, bronze.t: failed
error: bronze.t: SchemaError: in.csv: the key column id is a boolean, which has no value for an unknown member
  help: remove `unknown_member`, or pin the column to string under `columns:`
Nothing was written.
exit code 1
