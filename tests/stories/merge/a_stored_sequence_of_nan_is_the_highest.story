# A stored sequence of NaN is the highest.
table business_key: [id], strategy: scd1, merge: { sequence_by: [at] }

load
id,v,at
1,a,NaN
2,a,1.5
---

load
id,v,at
1,b,7.5
2,b,7.5
---
run 2, bronze.t: rows_read 2, rows_written 1, updated 1, late 1

load
id,v,at
1,c,NaN
---
run 3, bronze.t: rows_read 1, rows_written 1, updated 1

# The same on scd2.
restart
table business_key: [id], strategy: scd2, merge: { sequence_by: [at] }

load
id,v,at
1,a,NaN
2,a,1.5
---

load
id,v,at
1,b,7.5
2,b,7.5
---
run 2, bronze.t: rows_read 2, rows_written 3, updated 1, late 1

load
id,v,at
1,c,NaN
---
run 3, bronze.t: rows_read 1, rows_written 2, updated 1
