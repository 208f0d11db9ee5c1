# The advice for keys that end in .0 works.
table business_key: [id], strategy: scd1

load
id
1.0
2.0
---
run 1, bronze.t: rows_read 2, rows_written 2, inserted 2
  note: the key id is read as bigint, although its values are written like `1.0`; if they are text, pin it and load it anew with --init: `columns: { id: string }`
  warning: reading

table business_key: [id], strategy: scd1, columns: { id: string }

apply --init
---

query SELECT id || '!' AS id FROM t
---
id
1.0!
2.0!
