load
id,iban
1,DE0012
---

table source: { system: erp, exclude_columns: [iban] }, business_key: [id], strategy: scd2
apply
---
run 2, bronze.t: rows_read 1, unchanged 1
  note: schema: excluded: iban (its stored values stay)
  note: exclude_columns: iban is no longer read, and the table still has the values that it has stored; `pipetree erase --columns` takes them out of all its files
  warning: drift
  warning: exclusion

query SELECT iban FROM t
---
iban
DE0012
