table strategy: replace

load
id,qty
1,5
---

load
Bad gateway
Please try again later.
---
run 2, bronze.t: failed
error: bronze.t: SchemaError: in.csv: it has none of the table's columns, id, qty
  it has: Bad gateway
  help: it may be an error page; have it delivered again, or replace the table with it by running with --init
Nothing was written.
exit code 1

untouched bronze.t

load
id,qty
---
run 3, bronze.t: failed
error: bronze.t: SnapshotGuardError: in.csv has no rows, and would leave the table empty
  help: have it delivered again; if it may be empty, set `allow_empty: true` under `source`
Nothing was written.
exit code 1

untouched bronze.t

table source: { system: erp, allow_empty: true }, strategy: replace
apply
---

query SELECT id FROM t
---
(no rows)

write in.csv
sku
A
---

apply --init
---

query SELECT sku FROM t
---
sku
A
