# A key is taken off the list also after its column has been widened.
table business_key: [id], strategy: scd1

load
id,v
1,a
42,b
---

pipetree erase t --key id=42
---

table business_key: [id], strategy: scd1, columns: { id: string }

load
id,v
x,c
42,b
---

query SELECT v FROM t
---
v
a
c

pipetree erase t --key id=42 --forget
---

apply
---

query SELECT v FROM t
---
v
a
b
c
