# Escapes are undone after NULL is matched.
system type: csv, path: in.csv, escape: '\'
table business_key: [id], strategy: scd2, merge: { snapshot: true }

load
id,v
1,\N
2,\\N
3,a\tb\,c\\
4,x\
y
5,"say \"hi\", ""you"""
6,C:\data
7,\"a
---

query SELECT id, v FROM t
---
id | v
1  | NULL
2  | \N
3  | "a\tb,c\\"
4  | "x\ny"
5  | say "hi", "you"
6  | C:\data
7  | "\"a"

load
id,v
1,x\
y
bad,z
---
run 2, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 4, column id: `bad` does not fit the column's type, bigint
  help: correct the extract, or pin the column to string with `columns: { id: string }`; for another spelling set `decimal`, `thousands` or `null_values`
Nothing was written.
exit code 1

# The same when `null_values` names the sign for NULL.
restart
system type: csv, path: in.csv, escape: '\', null_values: ['\N']
table business_key: [id], strategy: scd2, merge: { snapshot: true }

load
id,v
1,\N
2,\\N
3,a\tb\,c\\
4,x\
y
5,"say \"hi\", ""you"""
6,C:\data
7,\"a
---

query SELECT id, v FROM t
---
id | v
1  | NULL
2  | \N
3  | "a\tb,c\\"
4  | "x\ny"
5  | say "hi", "you"
6  | C:\data
7  | "\"a"

load
id,v
1,x\
y
bad,z
---
run 2, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 4, column id: `bad` does not fit the column's type, bigint
  help: correct the extract, or pin the column to string with `columns: { id: string }`; for another spelling set `decimal`, `thousands` or `null_values`
Nothing was written.
exit code 1
