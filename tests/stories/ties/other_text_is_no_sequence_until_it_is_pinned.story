table business_key: [id], strategy: scd1, merge: { sequence_by: [rev] }

load
id,v,rev
1,first,A
1,second,B
---
run 1, bronze.t: failed
error: bronze.t: SchemaError: in.csv: the sequence rev has the text `A`, and the alphabet may not be its order
  help: deliver numbers or ISO times in it; if the alphabet is the right order, say so with `columns: { rev: string }`
Nothing was written.
exit code 1

table business_key: [id], strategy: scd1, merge: { sequence_by: [rev] }, columns: { rev: string }
apply
---

query SELECT v FROM t
---
v
second

# A stored text sequence is refused where the alphabet would sort it wrongly.
restart
table business_key: [id], strategy: scd1, merge: { sequence_by: [rev] }, columns: { rev: string }
load
id,v,rev
1,first,9
---

table business_key: [id], strategy: scd1, merge: { sequence_by: [rev] }

load
id,v,rev
1,second,10
---
run 2, bronze.t: failed, rows_read 1
error: bronze.t: DataError: the sequence rev is text, and by the alphabet `10` comes before `9`
  help: pin its type, which converts the stored values: `columns: { rev: bigint }`; if the alphabet is the right order, say so with `columns: { rev: string }`
Nothing was written.
exit code 1

untouched bronze.t

table business_key: [id], strategy: scd1, merge: { sequence_by: [rev] }, columns: { rev: bigint }
apply
---

query SELECT v, rev FROM t
---
v      | rev
second | 10
