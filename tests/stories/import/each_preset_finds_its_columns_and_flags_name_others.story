# Each preset finds its columns and flags name others.
table source: { system: erp, exclude_columns: [secret] }, rename: { value: v }, columns: { id: string },
      business_key: [id], strategy: scd2, merge: { snapshot: true }

write old.csv
id,v,_dlt_valid_from,_dlt_valid_to,_dlt_load_id
01,a,2025-03-01,2025-03-02,x
01,b,2025-03-02,,y
---

pipetree import t old.csv --from dlt
---

query SELECT * EXCLUDE (_inserted_at, _updated_at, _execution_id, _source_system, _valid_from, _valid_to), _valid_from, _valid_to
FROM t
---
id | v | _is_deleted | _is_current | _valid_from          | _valid_to
01 | a | false       | false       | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
01 | b | false       | true        | 2025-03-02T00:00:00Z | NULL

# SQLMesh, in any letter case.
restart
table source: { system: erp, exclude_columns: [secret] }, rename: { value: v }, columns: { id: string },
      business_key: [id], strategy: scd2, merge: { snapshot: true }

write old.csv
ID,V,VALID_FROM,VALID_TO,secret
01,a,2025-03-01,2025-03-02,x
01,b,2025-03-02,,y
---

pipetree import t old.csv --from sqlmesh
---

query SELECT * EXCLUDE (_inserted_at, _updated_at, _execution_id, _source_system, _valid_from, _valid_to), _valid_from, _valid_to
FROM t
---
ID | V | _is_deleted | _is_current | _valid_from          | _valid_to
01 | a | false       | false       | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
01 | b | false       | true        | 2025-03-02T00:00:00Z | NULL

# dbt, with another column for the start.
restart
table source: { system: erp, exclude_columns: [secret] }, rename: { value: v }, columns: { id: string },
      business_key: [id], strategy: scd2, merge: { snapshot: true }

write old.csv
id,value,since,dbt_valid_to,dbt_scd_id
01,a,2025-03-01,2025-03-02,x
01,b,2025-03-02,,y
---

pipetree import t old.csv --from dbt --valid-from since
---

query SELECT * EXCLUDE (_inserted_at, _updated_at, _execution_id, _source_system, _valid_from, _valid_to), _valid_from, _valid_to
FROM t
---
id | v | _is_deleted | _is_current | _valid_from          | _valid_to
01 | a | false       | false       | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
01 | b | false       | true        | 2025-03-02T00:00:00Z | NULL

# pipetree's own columns.
restart
table source: { system: erp, exclude_columns: [secret] }, rename: { value: v }, columns: { id: string },
      business_key: [id], strategy: scd2, merge: { snapshot: true }

write old.csv
id,v,_valid_from,_valid_to,_is_current
01,a,2025-03-01,2025-03-02,x
01,b,2025-03-02,,y
---

pipetree import t old.csv
---

query SELECT * EXCLUDE (_inserted_at, _updated_at, _execution_id, _source_system, _valid_from, _valid_to), _valid_from, _valid_to
FROM t
---
id | v | _is_deleted | _is_current | _valid_from          | _valid_to
01 | a | false       | false       | 2025-03-01T00:00:00Z | 2025-03-02T00:00:00Z
01 | b | false       | true        | 2025-03-02T00:00:00Z | NULL
