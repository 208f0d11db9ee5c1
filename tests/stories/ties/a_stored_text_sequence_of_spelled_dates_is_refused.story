table business_key: [id], strategy: scd1, merge: { sequence_by: [day] }, columns: { day: string }
load
id,v,day
1,first,31.01.2025
---

table business_key: [id], strategy: scd1, merge: { sequence_by: [day] }

load
id,v,day
1,second,01.02.2025
---
run 2, bronze.t: failed
error: bronze.t: SchemaError: in.csv: the sequence day has the text `01.02.2025`, and the alphabet may not be its order
  help: if its values are times, pin it: `columns: { day: timestamp }`; if the alphabet is the right order, say so with `columns: { day: string }`
Nothing was written.
exit code 1

untouched bronze.t

table business_key: [id], strategy: scd1, merge: { sequence_by: [day] }, columns: { day: timestamp }
apply
---

query SELECT v FROM t
---
v
second
