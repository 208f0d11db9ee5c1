write pipeline.yaml
systems: { erp: { type: csv, path: in.csv } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { valid_from: at, partial_updates: true } }
    copy: { logic: copy.sql, strategy: append }
---

write copy.sql
SELECT id, city, tier FROM new_rows(bronze.t)
---

write in.csv
id,city,tier,at
1,Oslo,free,2025-03-01
1,,pro,2025-03-03
---

apply
---

write in.csv
id,city,tier,at
1,Riga,,2025-03-02
---

apply
---
run 2, bronze.t: rows_read 1, rows_written 3, late 1
run 2, bronze.copy: failed
error: bronze.copy: TableError: copy.sql: bronze.t: a late event has given other values or another time to events that new_rows may have passed on
  help: load the table that reads it anew, with --init or --redo-from
This table is as it was.
exit code 1

apply --select copy --init
---

query SELECT city, tier FROM copy
---
city | tier
Oslo | free
Riga | free
Riga | pro
