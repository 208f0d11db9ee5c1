write pipeline.yaml
gold:
  tables:
    t: { logic: t.sql, business_key: [id], strategy: scd1 }
---

write t.sql
SELECT * FROM (VALUES (1, 'Lima', 2), (1, 'Oslo', 1)) AS v (id, city, seq)
---

apply
---
run 1, gold.t: failed, rows_read 2
error: gold.t: DataError: t.sql has rows that tie for their key and differ, and on_duplicates is fail
  tied: id = 1
  help: correct the extract, order the rows with merge.sequence_by, which takes _position for the order of a file's lines, or keep the greatest row with `on_duplicates: resolve` under `merge`
Nothing was written.
exit code 1

write pipeline.yaml
gold:
  tables:
    t: { logic: t.sql, business_key: [id], strategy: scd1, merge: { sequence_by: [seq] } }
---

apply
---

query SELECT city FROM t
---
city
Lima

# A delete and a data row of one instant differ, too.
restart
table business_key: [id], strategy: scd2, merge: { valid_from: at, delete_when: "op = 'D'", ignore_columns: [op] }

load
id,city,at,op,lsn
1,Oslo,2025-03-01 08:00,D,1
1,Oslo,2025-03-01 08:00,I,2
---
run 1, bronze.t: failed, rows_read 2
error: bronze.t: DataError: in.csv has rows that tie for their key and differ, and on_duplicates is fail
  tied: (id, _valid_from) = (1, 2025-03-01T08:00:00Z)
  help: correct the extract, order the rows with merge.sequence_by, which takes _position for the order of a file's lines, or keep the greatest row with `on_duplicates: resolve` under `merge`
Nothing was written.
exit code 1

table business_key: [id], strategy: scd2, merge: { valid_from: at, sequence_by: [at, lsn], delete_when: "op = 'D'", ignore_columns: [op] }
apply
---

query SELECT lsn FROM t WHERE _is_current
---
lsn
2
