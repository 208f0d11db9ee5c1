# The advice for a column with an audit column's name works.
table strategy: replace

load
id,_valid_from
1,2020-01-01
---
run 1, bronze.t: failed
error: bronze.t: SchemaError: in.csv: pipetree has audit columns of the names _valid_from
  help: keep them with `rename: { _valid_from: source_valid_from }`, or leave them out with `exclude_columns: [_valid_from]` under `source`
Nothing was written.
exit code 1

table strategy: replace, rename: { _valid_from: source_valid_from }

# Now the column is read, without a note.
apply
---
run 2, bronze.t: rows_read 1, rows_written 1, inserted 1

query SELECT source_valid_from FROM t
---
source_valid_from
2020-01-01
