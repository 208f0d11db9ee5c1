# A condition must be a steady boolean over delivered columns.
table business_key: [id], strategy: scd1, merge: { delete_when: "id + 1" }

load
id
1
---
run 1, bronze.t: failed
error: bronze.t: SqlError: in.csv: merge.delete_when: the condition gives a bigint, not true or false
  help: compare each column with a value of its type, or pin the type under `columns:`
Nothing was written.
exit code 1

# It would give another answer each time.
restart
table business_key: [id], strategy: scd1, merge: { delete_when: "random() > 0.5" }

load
id
1
---
run 1, bronze.t: failed
error: bronze.t: SqlError: in.csv: merge.delete_when: the condition gives another answer each time it runs
  help: leave out random() and the like
Nothing was written.
exit code 1

# It names no column.
restart
table business_key: [id], strategy: scd1, merge: { delete_when: "idd = 1" }

load
id
1
---
run 1, bronze.t: failed
error: bronze.t: SchemaError: in.csv: merge.delete_when: the extract has no column `idd` that the table keeps
  help: did you mean `id`? Text goes in single quotes.
Nothing was written.
exit code 1
