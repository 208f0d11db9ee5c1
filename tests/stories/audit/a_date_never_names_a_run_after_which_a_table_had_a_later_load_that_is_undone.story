# When the query had its first date, its parent was at the second. That a redo has since undone that load changes nothing.
write pipeline.yaml
systems: { erp: { type: csv, path: 'in/{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2 }
gold:
  tables:
    cities: { logic: cities.sql, business_key: [id], strategy: scd2 }
---

write cities.sql
SELECT id, city FROM bronze.t WHERE _is_current
---

write in/2025-03-01.csv
id,city
1,Oslo
---

write in/2025-03-02.csv
id,city
1,Rgia
---

apply --select t
---

apply
---

write in/2025-03-02.csv
id,city
1,Riga
---

apply --redo-from 2025-03-02
---

pipetree restore --to-run 2025-03-01
---
error: no one run left all tables as they were on 2025-03-01, as bronze.t was at another date
  help: name a run's id, or choose one table where the command has --select; `query --as-of` shows all tables as of a date, and `apply --redo-from` takes them back to one
exit code 1

unchanged bronze.t

query --as-of 2025-03-01 SELECT city FROM t WHERE _is_current
---
city
Oslo

pipetree restore --to-run 2025-03-01 --select t
---

query SELECT city FROM t
---
city
Oslo
