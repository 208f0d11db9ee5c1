# The unknown member is valid from the first run, so each later truncate finds it active.
system type: csv, path: "in_{date}.csv"
table business_key: [id], strategy: scd2, surrogate_key: sk, unknown_member: true,
      merge: { valid_from: at, truncate_when: "op = 'T'", ignore_columns: [op] }

write in_2025-03-02.csv
id,op,at
1,I,2025-03-01
---

write in_2025-03-04.csv
id,op,at
,T,2025-03-03
---

apply
---

query SELECT sk, id, CAST(_valid_to AS DATE) AS until, _is_deleted FROM t
---
sk | id | until | _is_deleted
-1 | -1 | NULL | false
1 | 1 | 2025-03-03 | true
2 | NULL | 2025-03-03 | true
3 | 1 | 2025-03-03 | true

pipetree verify
---

# With a key of text, the member's key is NULL, like a truncate's. The first truncate also has the member's time.
restart
system type: csv, path: "in_{date}.csv"
table business_key: [id], strategy: scd2, surrogate_key: sk, unknown_member: true, columns: { n: int },
      merge: { valid_from: at, truncate_when: "op = 'T'", ignore_columns: [op, at, n] }

write in_2025-03-02.csv
id,n,op,at
a,1,I,2025-03-01
,,T,2025-03-02
---

write in_2025-03-05.csv
id,n,op,at
b,2,I,2025-03-03
,,T,2025-03-04
---

apply
---

query SELECT sk, id, CAST(_valid_to AS DATE) AS until, _is_deleted FROM t
---
sk | id | until | _is_deleted
-1 | NULL | NULL | false
1 | NULL | 2025-03-02 | true
2 | a | 2025-03-02 | true
3 | a | 2025-03-02 | true
4 | NULL | 2025-03-04 | true
5 | b | 2025-03-04 | true
6 | b | 2025-03-04 | true

# A redo gives neither the surrogate key of the other.
apply --redo-from 2025-03-02
---

query SELECT sk, op, _is_current FROM t WHERE id IS NULL
---
sk | op | _is_current
-1 | NULL | true
1 | T | false
4 | T | false

# Without the old files, the rows alone tell the two apart.
pipetree vacuum --retain 0s
---

query --after-run <run 2> SELECT sk, op, _is_current, _is_deleted FROM t WHERE id IS NULL
---
sk | op | _is_current | _is_deleted
-1 | NULL | true | false
1 | T | false | true

# A new key moves the member, and no truncate.
table business_key: [n], strategy: scd2, surrogate_key: sk, unknown_member: true, columns: { n: int },
      merge: { valid_from: at, truncate_when: "op = 'T'", ignore_columns: [op, at] }

write in_2025-03-07.csv
id,n,op,at
c,3,I,2025-03-06
---

apply --rekey
---

query SELECT sk, n, _is_current FROM t WHERE sk IN (-1, 1, 4)
---
sk | n | _is_current
-1 | -1 | true
1 | NULL | false
4 | NULL | false

pipetree verify
---

# A query that appends the new rows gets both.
restart
write pipeline.yaml
systems:
  erp: { type: csv, path: "in_{date}.csv" }
bronze:
  tables:
    t:
      source: { system: erp }
      business_key: [id]
      strategy: scd2
      unknown_member: true
      merge: { valid_from: at, truncate_when: "op = 'T'" }
silver:
  tables:
    seen: { strategy: append, logic: seen.sql }
---

write seen.sql
SELECT id, op FROM new_rows(t)
---

write in_2025-03-02.csv
id,op,at
a,I,2025-03-01
,T,2025-03-02
---

apply
---

query SELECT op FROM seen WHERE id IS NULL
---
op
NULL
T
