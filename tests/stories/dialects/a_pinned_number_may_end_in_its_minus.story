# A pinned number may end in its minus.
table business_key: [id], strategy: scd1, columns: { n: bigint, d: 'decimal(9,2)', x: double }

load
id;n;d;x;code
1;5-;1.212,25-;0,5-;7-
---

query SELECT n, d, x, code FROM t
---
n  | d        | x    | code
-5 | -1212.25 | -0.5 | 7-

load
id;n;d;x;code
1;-5-;1;1;a
---
run 2, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column n: `-5-` does not fit the column's type, bigint
  help: correct the extract, or pin the column to string with `columns: { n: string }`; for another spelling set `decimal`, `thousands` or `null_values`
Nothing was written.
exit code 1
