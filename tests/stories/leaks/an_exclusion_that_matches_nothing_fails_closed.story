table source: { system: erp, exclude_columns: [iban_no] }, business_key: [id], strategy: scd2, merge: { snapshot: true }

load
id,name,iban
1,Ann,DE0012
---
run 1, bronze.t: failed
error: bronze.t: SchemaError: exclude_columns: the extract has no column iban_no
  help: did you mean `iban`? Correct or remove the entry; if only some extracts have that column, say so with `columns: { iban_no: string }`
Nothing was written.
exit code 1

gone DE0012

table source: { system: erp, exclude_columns: [iban] }, business_key: [id], strategy: scd2, merge: { snapshot: true }
apply
---

load
id,name,account
1,Ann,DE0012
---
run 3, bronze.t: failed
error: bronze.t: SchemaError: exclude_columns: the extract has no column iban, and it has the new account
  help: if that is an excluded column under another name, add it to exclude_columns; to store it, pin it: `columns: { account: string }`
Nothing was written.
exit code 1

gone DE0012

# A separator in a name moves the excluded value into another column.
load
id,name,iban
1,Lee, Ann,DE0012
---
run 4, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2: the row has 4 fields and the header 3 names; `[…]` belongs to no column
  help: a value that holds the separator needs quotes; check `delimiter` and `quote`, and set `skip_rows` if the first line is a title
Nothing was written.
exit code 1

load
name,iban,id
Ann,1,DE0012
---
run 5, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column id: `[…]` does not fit the column's type, bigint
  help: correct the extract, or pin the column to string with `columns: { id: string }`; for another spelling set `decimal`, `thousands` or `null_values`
Nothing was written.
exit code 1

gone DE0012

table source: { system: erp, exclude_columns: [account] }, business_key: [id], strategy: scd2, merge: { snapshot: true }
load
id,name,account
1,Ann,DE0012
---

unchanged bronze.t

gone DE0012

# An older JSON file beside it, which still has the excluded member, does not let the new name through.
restart
system type: json, path: in
table source: { system: erp, exclude_columns: [iban] }, business_key: [id], strategy: scd1

write in/a.json
{"id": 1, "iban": "DE0012"}
---

apply
---

write in/b.json
{"id": 2, "account": "DE0034"}
---

apply
---
run 2, bronze.t: failed
error: bronze.t: SchemaError: exclude_columns: the extract has no column iban, and it has the new account
  help: if that is an excluded column under another name, add it to exclude_columns; to store it, pin it: `columns: { account: string }`
Nothing was written.
exit code 1

table source: { system: erp, exclude_columns: [iban, account] }, business_key: [id], strategy: scd1
apply
---

gone DE00

# A new member beside the excluded ones is only new.
write in/c.json
{"id": 3, "iban": "DE0056", "account": "DE0078", "city": "Oslo"}
---

apply
---

query SELECT id, city FROM t
---
id | city
1  | NULL
2  | NULL
3  | Oslo
