table source: { system: erp, allow_empty: true }, business_key: [id], strategy: scd2, merge: { snapshot: true }
load
id
1
---
error: pipeline.yaml has 1 error(s)
  line 5: bronze.tables.t.source.allow_empty: `allow_empty` is for `strategy: replace`
    help: remove it; a snapshot has `snapshot_allow_empty` under `merge`
exit code 1

table source: { system: erp, append_repeats: true }, business_key: [id], strategy: scd2, merge: { snapshot: true }
apply
---
error: pipeline.yaml has 1 error(s)
  line 5: bronze.tables.t.source.append_repeats: `append_repeats` is for `strategy: append` and for change feeds
    help: remove it
exit code 1

table source: { system: erp, on_changed_past: redo }, business_key: [id], strategy: scd2, merge: { snapshot: true }
apply
---
error: pipeline.yaml has 1 error(s)
  line 5: bronze.tables.t.source.on_changed_past: `on_changed_past` is for a `path` with {date}
    help: remove it
exit code 1

table business_key: [id], strategy: scd2, merge: { snapshot: true }
system type: csv, path: in.csv, trailer: ^TRL, skip_last_rows: 0
apply
---
error: pipeline.yaml has 1 error(s)
  line 2: systems.erp.trailer: `skip_last_rows: 0` says that there is no trailer
    help: remove one of the two
exit code 1

system type: csv, path: in.csv, skip_last_rows: 0
apply
---

query SELECT id FROM t
---
id
1
