load
id,v
7.0,a
8.0,b
---

load
id,v
7,a
8,b
---

unchanged bronze.t

query SELECT id FROM t
---
id
7
8
