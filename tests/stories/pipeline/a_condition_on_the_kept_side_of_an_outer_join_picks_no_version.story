# A condition on the side of an outer join whose rows all stay picks no version.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    e: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    t: { logic: t.sql, strategy: replace }
---

write e_2025-03-01.csv
id,pay,boss
1,10,2
2,50,
---

write e_2025-03-02.csv
id,pay,boss
1,20,2
2,50,
---

write t.sql
SELECT a.id, a.pay, b.id AS boss FROM e AS a LEFT JOIN e AS b ON b.id = a.boss AND a._is_current AND b._is_current
---

apply --select e
---

apply --select t
---
run 2, bronze.e: skipped
run 2, bronze.t: failed
  note: input not refreshed: bronze.e
error: bronze.t: ConfigError: t.sql: it reads bronze.e as a, and does not say which of its versions it means
  help: for its present rows, filter by a._is_current; for those of a time, by _valid_from and _valid_to; for all of them, write all_versions(bronze.e); an outer join's ON does not filter the side whose rows it keeps, so use WHERE
Nothing was written.
exit code 1

write t.sql
SELECT a.id, a.pay, b.id AS boss FROM e AS a FULL JOIN e AS b ON b.id = a.boss AND b._is_current WHERE a._is_current
---

apply --select t
---
run 3, bronze.e: skipped
run 3, bronze.t: failed
  note: input not refreshed: bronze.e
error: bronze.t: ConfigError: t.sql: it reads bronze.e as b, and does not say which of its versions it means
  help: for its present rows, filter by b._is_current; for those of a time, by _valid_from and _valid_to; for all of them, write all_versions(bronze.e); an outer join's ON does not filter the side whose rows it keeps, so use WHERE
Nothing was written.
exit code 1

write t.sql
SELECT a.id, a.pay, b.id AS boss FROM e AS a LEFT JOIN e AS b ON b.id = a.boss AND b._is_current WHERE a._is_current
---

apply
---

query SELECT id, pay, boss FROM t
---
id | pay | boss
1  | 20  | 2
2  | 50  | NULL
