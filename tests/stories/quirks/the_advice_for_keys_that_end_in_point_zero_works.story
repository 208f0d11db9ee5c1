# The advice for keys that end in .0 works.
table business_key: [id], strategy: scd1

load
id
1.0
2.0
---
run 1, bronze.t: rows_read 2, rows_written 2, inserted 2
  note: the key id is kept as text, as its values are written like `1.0`; if they are whole numbers, pin it and load it anew with --init: `columns: { id: bigint }`

table business_key: [id], strategy: scd1, columns: { id: bigint }

apply --init
---

load
id
1
2
---
run 3, bronze.t: rows_read 2, unchanged 2
