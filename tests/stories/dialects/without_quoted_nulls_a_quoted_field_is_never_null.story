# With `quoted_nulls: false`, a quoted field is never NULL.
system type: csv, path: in.csv, quoted_nulls: false, null_values: ['NULL']
table business_key: [id], strategy: scd2, merge: { snapshot: true }

load
id,v,n
1,"NULL","1"
2,NULL,NULL
3,"",
4,,4
---

query SELECT id, length(v) AS length, n FROM t
---
id | length | n
1  | 4      | 1
2  | NULL   | NULL
3  | 0      | NULL
4  | NULL   | 4

load
id,v,n
1,a,""
---
run 2, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column n: `""` does not fit the column's type, bigint
  help: correct the extract, or pin the column to string with `columns: { n: string }`; for another spelling set `decimal`, `thousands` or `null_values`
Nothing was written.
exit code 1
