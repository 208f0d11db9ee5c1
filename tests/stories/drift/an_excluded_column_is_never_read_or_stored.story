# An excluded column is never read or stored.
table source: { system: erp, exclude_columns: [SSN] }, business_key: [id], strategy: scd1

load
id,ssn
1,01/02/2026
---

query SELECT * FROM t
---
id | _inserted_at | _updated_at | _is_deleted | _execution_id | _source_system
1  | run 1        | run 1       | false       | run 1         | erp

load
id,snn
1,a
---
run 2, bronze.t: failed
error: bronze.t: SchemaError: exclude_columns: the extract has no column ssn, and it has the new snn
  help: if that is an excluded column under another name, add it to exclude_columns; to store it, pin it: `columns: { snn: string }`
Nothing was written.
exit code 1

table source: { system: erp, exclude_columns: [SSN] }, business_key: [id], strategy: scd1, columns: { snn: string }
apply
---
run 3, bronze.t: rows_read 1, rows_written 1, updated 1
  note: exclude_columns: the extract has no column ssn, and snn is stored; check the spelling
  note: schema: added: snn (string)
  warning: exclusion
  warning: drift

query SELECT snn FROM t
---
snn
a
