load
id,a,b
1,Ann,Oslo
2,Bo,Lima
---

load
id,town,name
1,Oslo,Ann
2,Lima,Bo
---
run 2, bronze.t: failed
error: bronze.t: SchemaError: in.csv: this looks like a rename: the extract no longer has a, b, and now has town, name
  help: if it is one, add `rename: { town: b, name: a }` to the table; to accept it as a new column, pin it: `columns: { town: string, name: string }`
Nothing was written.
exit code 1

table business_key: [id], strategy: scd2, rename: { town: b, name: a }
apply
---

unchanged bronze.t
