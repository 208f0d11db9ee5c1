# A late row is filed where it belongs and was never valid.
table business_key: [id], strategy: scd2, surrogate_key: sk, merge: { sequence_by: [day, seq] }

load
id,city,day,seq
1,Bern,2026-01-02,1
---

load
id,city,day,seq
1,Graz,2026-01-05,
---

load
id,city,day,seq
1,Linz,2026-01-02,7
---
run 3, bronze.t: rows_read 1, rows_written 1, late 1

apply
---
run 4, bronze.t: rows_read 1, late 1

unchanged bronze.t

load
id,city,day,seq
1,Metz,,9
---

query SELECT sk, city, _valid_from, _valid_to, _is_current FROM t
---
sk | city | _valid_from | _valid_to | _is_current
1  | Bern | run 1       | run 2     | false
2  | Graz | run 2       | NULL      | true
3  | Linz | run 2       | run 2     | false
4  | Metz | run 1       | run 1     | false
