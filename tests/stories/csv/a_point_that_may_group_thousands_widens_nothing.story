load
id,qty
1,1200
---

load
id,qty
1,1.200
---
run 2, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column qty: `1.200` could have a decimal mark or a thousands mark
  help: set `decimal` and `thousands` on the system, such as `thousands: "."` if 1.234 is over a thousand, or `decimal: "."` if it is about one; or keep it as text with `columns: { qty: string }`
Nothing was written.
exit code 1

untouched bronze.t

system type: csv, path: in.csv, thousands: "."
apply
---

unchanged bronze.t

system type: csv, path: in.csv, decimal: "."
apply
---

query SELECT qty FROM t WHERE _is_current
---
qty
1.2
