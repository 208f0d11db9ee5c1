# Each use of a parent says which of its versions it means.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
    u: { source: { system: erp }, business_key: [id], strategy: scd1, merge: { snapshot: true } }
    out: { logic: out.sql, strategy: replace }
---

write t.csv
id,v
1,a
2,b
---

write u.csv
id,w
1,x
2,y
---

write out.sql
SELECT id, v FROM t -- _is_current
---

pipetree validate
---
error: a query does not say which versions of a parent it means
  bronze.out: out.sql reads bronze.t; for its present rows, filter by _is_current; for those of a time, by _valid_from and _valid_to; for the row that a fact points at, join it by sk; for all of them, write all_versions(bronze.t)
exit code 1

apply --select t,u
---

write t.csv
id,v
1,c
2,b
---

write u.csv
id,w
1,x
---

apply --select t,u
---

# An scd2 table's past versions are not deleted.
write out.sql
SELECT id, v FROM t WHERE NOT _is_deleted
---

apply --select out
---
run 3, bronze.t: skipped
run 3, bronze.u: skipped
run 3, bronze.out: failed
  note: input not refreshed: bronze.t
error: bronze.out: ConfigError: out.sql: it reads bronze.t, and does not say which of its versions it means
  help: for its present rows, filter by _is_current; for those of a time, by _valid_from and _valid_to; for the row that a fact points at, join it by sk; for all of them, write all_versions(bronze.t)
Nothing was written.
exit code 1

# A filter on one use says nothing of another.
write out.sql
SELECT a.id, b.v FROM t AS a JOIN t AS b USING (id) WHERE a._is_current
---

apply --select out
---
run 4, bronze.t: skipped
run 4, bronze.u: skipped
run 4, bronze.out: failed
  note: input not refreshed: bronze.t
error: bronze.out: ConfigError: out.sql: it reads bronze.t as b, and does not say which of its versions it means
  help: for its present rows, filter by b._is_current; for those of a time, by _valid_from and _valid_to; for the row that a fact points at, join it by sk; for all of them, write all_versions(bronze.t)
Nothing was written.
exit code 1

write out.sql
SELECT t.id, u.w FROM t JOIN u USING (id) WHERE t._is_current
---

apply --select out
---
run 5, bronze.t: skipped
run 5, bronze.u: skipped
run 5, bronze.out: failed
  note: input not refreshed: bronze.t
  note: input not refreshed: bronze.u
error: bronze.out: ConfigError: out.sql: it reads bronze.u, and does not say which of its versions it means
  help: for its present rows, filter by NOT _is_deleted; for all of them, write all_versions(bronze.u)
Nothing was written.
exit code 1

write out.sql
SELECT t.id, u.w FROM t JOIN u USING (id) WHERE t._is_current AND NOT u._is_deleted
---

apply --select out
---

query SELECT id, w FROM out
---
id | w
1  | x

# The filter may stand outside a WITH, and a surrogate key picks one version.
write out.sql
WITH all_of_t AS (SELECT * FROM t) SELECT id, v FROM all_of_t WHERE _is_current
UNION ALL SELECT 9, d.v FROM u JOIN t AS d ON d.sk = u.id WHERE NOT u._is_deleted
---

apply --select out --init
---

query SELECT id, v FROM out
---
id | v
1  | c
2  | b
9  | a

write out.sql
SELECT id, v FROM all_versions(bronze.t)
---

apply --select out
---

query SELECT id, v FROM out
---
id | v
1  | a
1  | c
2  | b

# A column that is not there is the first fault.
write out.sql
SELECT nothing FROM all_versions(t)
---

apply --select out
---
run 9, bronze.t: skipped
run 9, bronze.u: skipped
run 9, bronze.out: failed
  note: input not refreshed: bronze.t
error: bronze.out: SqlError: out.sql: No field named nothing. Valid fields are t.sk, t.id, t.v, t._inserted_at, t._updated_at, t._is_deleted, t._execution_id, t._source_system, t._valid_from, t._valid_to, t._is_current.
  help: correct the query
Nothing was written.
exit code 1
