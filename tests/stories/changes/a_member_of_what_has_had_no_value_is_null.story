write pipeline.yaml
systems: { erp: { type: json, path: in.json } }
bronze:
  tables:
    raw: { source: { system: erp }, strategy: replace }
    t:
      source: { system: erp, exclude_columns: [before, after], derive: { id: "coalesce(after.id, before.id)" } }
      business_key: [id]
      strategy: scd1
      merge: { delete_when: meta.undo.is_set }
    flat: { logic: flat.sql, strategy: replace }
---

write flat.sql
SELECT coalesce(after.id, r.before.id) AS id, meta.undo.is_set AS is_undone FROM raw AS r
---

write in.json
{"before":null,"after":{"id":1},"meta":{"undo":null}}
---

apply
---
run 1, bronze.raw: rows_read 1, rows_written 1, inserted 1
run 1, bronze.t: rows_read 1, rows_written 1, inserted 1
run 1, bronze.flat: rows_read 1, rows_written 1, inserted 1

query SELECT id, is_undone FROM flat
---
id | is_undone
1  | NULL

write in.json
{"before":{"id":1},"after":null,"meta":{"undo":{"is_set":true}}}
---

apply
---
run 2, bronze.raw: rows_read 1, rows_written 1, inserted 1
run 2, bronze.t: rows_read 1, rows_written 1, deleted 1
  note: schema: retyped: meta (struct<undo: string> → struct<undo: struct<is_set: boolean>>)
  warning: drift
run 2, bronze.flat: rows_read 1, rows_written 1, inserted 1

query SELECT id, _is_deleted FROM t
---
id | _is_deleted
1  | true

query SELECT id, is_undone FROM flat
---
id | is_undone
1  | true
