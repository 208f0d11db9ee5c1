# A layer cannot be called `notifications`. Under another name it goes on with the tables of that schema.
write in.csv
id
1
---

write pipeline.yaml
systems: { erp: { type: csv, path: in.csv } }
notifications:
  tables:
    sent: { source: { system: erp }, strategy: append }
---

apply
---
error: pipeline.yaml has 1 error(s)
  line 2: notifications: a layer cannot have this name, which says who is told of a run
    help: give the layer another name; `table_schema: notifications` keeps a table where it is
exit code 1

write pipeline.yaml
systems: { erp: { type: csv, path: in.csv } }
notifications:
messages:
  tables:
    sent: { source: { system: erp }, strategy: append, table_schema: notifications }
---

apply
---
run 2, notifications.sent: rows_read 1, rows_written 1, inserted 1

query SELECT id FROM notifications.sent
---
id
1
