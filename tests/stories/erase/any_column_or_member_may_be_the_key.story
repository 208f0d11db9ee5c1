# Any column may be the key of an erasure, and so may a struct's member.
system type: json, path: in.json

table business_key: [id], strategy: scd2

write in.json
{"id": 1, "buyer": {"nr": 42}, "ship_to": "zz"}
{"id": 2, "buyer": {"nr": 1}, "ship_to": "Rome"}
{"id": 42, "buyer": {"nr": 2}, "ship_to": "Oslo"}
---

apply
---

pipetree erase t --key buyer.nr=42 --columns ship_to
---
bronze.t: succeeded, erase: 0 row(s) removed, 1 row(s) changed
  erased: ship_to of 1 key(s), by buyer.nr
  its old files go, so no run so far can be replayed
  not erased: its sources, in.json
Run <run 2>: 1 succeeded.

apply
---

query SELECT id, ship_to FROM t
---
id | ship_to
1  | NULL
2  | Rome
42 | Oslo

gone zz
