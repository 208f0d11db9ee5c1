# A table that becomes a feed keeps its deletes and its gaps.
table business_key: [id], strategy: scd2, surrogate_key: sk, merge: { sequence_by: [at], delete_when: "op = 'D'" }

load --as-of 2025-03-02
id,v,op,at
1,a,I,2025-03-02
2,a,I,2025-03-02
---

load --as-of 2025-03-04
id,v,op,at
1,,D,2025-03-04
2,,D,2025-03-04
---

load --as-of 2025-03-06
id,v,op,at
1,b,I,2025-03-06
---

load --as-of 2025-03-07
id,v,op,at
1,old,U,2025-03-05
---

table business_key: [id], strategy: scd2, merge: { valid_from: at, delete_when: "op = 'D'" }, surrogate_key: sk

load
id,v,op,at
1,c,U,2025-03-08
---
run 5, bronze.t: failed
error: bronze.t: ConfigError: the config has changed: sequence_by is [] in the config and [at] in the table; valid_from is at (a change feed) in the config and not set in the table
  help: change it back, keep the rows under the new key with --rekey, or drop the rows and load the table anew with --init
Nothing was written.
exit code 1

unchanged bronze.t

apply --rekey
---
run 6, bronze.t: rows_read 1, rows_written 4, updated 1
  note: --rekey: the sequences of earlier deletes are forgotten, so they no longer keep an older row out

load
id,v,op,at
2,b,U,2025-03-03
---
run 7, bronze.t: rows_read 1, rows_written 2, late 1

query SELECT sk, id, v, _is_deleted, _valid_from, _valid_to FROM t
---
sk | id | v   | _is_deleted | _valid_from          | _valid_to
1  | 1  | a   | true        | 2025-03-02T00:00:00Z | 2025-03-04T00:00:00Z
2  | 2  | a   | false       | 2025-03-02T00:00:00Z | 2025-03-03T00:00:00Z
3  | 1  | b   | false       | 2025-03-06T00:00:00Z | 2025-03-08T00:00:00Z
4  | 1  | old | false       | 2025-03-06T00:00:00Z | 2025-03-06T00:00:00Z
5  | 1  | a   | true        | 2025-03-04T00:00:00Z | 2025-03-04T00:00:00Z
6  | 1  | c   | false       | 2025-03-08T00:00:00Z | NULL
7  | 2  | a   | true        | 2025-03-04T00:00:00Z | 2025-03-04T00:00:00Z
8  | 2  | b   | true        | 2025-03-03T00:00:00Z | 2025-03-04T00:00:00Z

pipetree verify
---

# The rows no longer tell how the table was before it became a feed, so that needs the old files.
pipetree vacuum --retain 0s
---

pipetree query 'SELECT * FROM t' --after-run <run 2>
---
error: bronze.t: vacuum has removed its state after run <run 2>; the oldest run left is <run 6>
  help: name that run or a later one; `vacuum --retain` says how long old states are kept
exit code 1

query --after-run <run 6> SELECT v FROM t WHERE id = 2 AND _valid_to > _valid_from
---
v
a
