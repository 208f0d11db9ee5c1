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
run 2, bronze.t: rows_read 1, rows_written 1, updated 1
  note: exclude_columns: the extract has no column ssn; check the spelling
  note: schema: added: snn (string)
