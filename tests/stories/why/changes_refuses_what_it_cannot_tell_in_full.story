# An scd1 table tells its changes from old files, in a key of any name and values of any type.
system type: json, path: in.json
table business_key: [change], strategy: scd1

load --as-of 2025-03-01
{"change": 1, "tags": ["a"], "place": {"city": "Oslo"}}
---

load --as-of 2025-03-02
{"change": 1, "tags": ["a", "b"], "place": {"city": "Oslo"}, "it's": 2.5}
---

query SELECT * FROM changes(t)
---
key_change | change   | column_name | old_value | new_value    | changed_at           | _execution_id
1          | inserted | place       | NULL      | {city: Oslo} | 2025-03-01T00:00:00Z | run 1
1          | inserted | tags        | NULL      | [a]          | 2025-03-01T00:00:00Z | run 1
1          | updated  | it's        | NULL      | 2.5          | 2025-03-02T00:00:00Z | run 2
1          | updated  | tags        | [a]       | [a, b]       | 2025-03-02T00:00:00Z | run 2

pipetree vacuum --retain 0s
---

pipetree query "SELECT * FROM changes(t)"
---
error: bronze.t: vacuum has removed the files that would show its earlier changes
  help: `pipetree diff` shows those of recent runs; an scd2 table keeps all of them in its rows
exit code 1

# Without a key, whole rows come and go.
restart
table strategy: timeline

load --as-of 2025-03-01
city
Oslo
Lima
---

load --as-of 2025-03-02
city
Oslo
Riga
---

pipetree query "SELECT * FROM changes(t)"
---
error: bronze.t: changes needs a table with one row or version for each key
  help: `pipetree diff` compares whole rows, for a run or with --from and --to
exit code 1

pipetree diff t --from 2025-03-01 --to 2025-03-02
---
deleted
    city: was Lima
inserted
    city: Riga

query SELECT city FROM as_of(t, '2025-03-01') EXCEPT SELECT city FROM as_of(t, '2025-03-02')
---
city
Lima

# A table's own query sees its parents as of its date, and no other.
write d.sql
SELECT city FROM as_of(bronze.t, '2025-03-01')
---

write pipeline.yaml
systems: { erp: { type: csv, path: in.csv } }
bronze: { tables: { t: { source: { system: erp }, strategy: timeline } } }
gold: { tables: { d: { logic: d.sql, strategy: replace } } }
---

pipetree validate
---
error: pipeline.yaml has 1 error(s)
  line 3: gold.tables.d.logic: d.sql: as_of is for `pipetree query`, and not for a table or a check
    help: read all_versions(bronze.t), and pick versions by _valid_from and _valid_to
exit code 1

# Under a new key, the versions of several old keys would read as one life.
restart

load --as-of 2025-03-01
id,new_1
1,7
2,8
---

query SELECT id, column_name, new_value FROM changes(t)
---
id | column_name | new_value
1  | new_1       | 7
2  | new_1       | 8

table business_key: [new_1], strategy: scd2

load --rekey --as-of 2025-03-02
id,new_1
3,7
2,8
---

pipetree query "SELECT * FROM changes(t)"
---
error: bronze.t: it has had a --rekey, so its earlier changes may be those of other keys
  help: `pipetree diff` compares whole rows, for a run or with --from and --to
exit code 1

pipetree diff t --from 2025-03-01
---
deleted
    id: was 1
    new_1: was 7
inserted
    id: 3
    new_1: 7
