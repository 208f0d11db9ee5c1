# A key is held until a good row comes.
table business_key: [id], strategy: scd2, merge: { snapshot: true }, source: { system: erp, on_bad_row: quarantine },
      max_quarantined_ratio: 1, checks: { positive: { expect: v > 0, on_failure: quarantine } }

load
id,v
1,1
2,2
3,3
4,4
5,5
---

load
id,v
1,-1
2,two
3,-3
3,33
5,5
6,-6
---
run 2, bronze.t: rows_read 6, rows_written 3, updated 1, deleted 1, snapshot_deleted 1, unchanged 1, quarantined 4
  note: snapshot: 1 key(s) not in the source were deleted
  note: 4 row(s) quarantined; to see them: pipetree quarantine bronze.t --run <run 2>
  warning: quarantine

load
id,v
1,11
2,2
3,33
5,5
---
run 3, bronze.t: rows_read 4, rows_written 2, updated 1, unchanged 3

query SELECT id, v, _valid_from, _valid_to FROM t
---
id | v  | _valid_from | _valid_to
1  | 1  | run 1       | run 3
1  | 11 | run 3       | NULL
2  | 2  | run 1       | NULL
3  | 3  | run 1       | run 2
3  | 33 | run 2       | NULL
4  | 4  | run 1       | run 2
5  | 5  | run 1       | NULL

pipetree quarantine t --format json
---
(no rows)

pipetree quarantine t
---
_execution_id | table_fqn | reason | file | line | row
--------------+-----------+--------+------+------+----
1 earlier run(s) quarantined rows too. For the newest, add --run <run 2>; all are in _meta.quarantine.

pipetree quarantine t --format json --run <run 2>
---
_execution_id | table_fqn | reason                                                 | file   | line | row
run 2         | bronze.t  | column v: `two` does not fit the column's type, bigint | in.csv | 3    | {"id":"2","v":"two"}
run 2         | bronze.t  | positive                                               | in.csv | NULL | {"id":1,"v":-1}
run 2         | bronze.t  | positive                                               | in.csv | NULL | {"id":3,"v":-3}
run 2         | bronze.t  | positive                                               | in.csv | NULL | {"id":6,"v":-6}

query SELECT DISTINCT _execution_id, table_fqn, file FROM _meta.quarantine
---
_execution_id | table_fqn | file
run 2         | bronze.t  | in.csv

pipetree quarantine t --run 7
---
error: there is no run 7
...
exit code 1
