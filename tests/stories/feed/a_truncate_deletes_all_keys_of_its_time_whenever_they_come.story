# A delete without a key must not be dropped like any row without one.
table business_key: [id], strategy: scd2, merge: { valid_from: at, sequence_by: [lsn], delete_when: "op <> 'I'" }

load
id,v,op,lsn,at
1,a,I,1,2025-03-01
2,a,I,2,2025-03-01
---

# In one transaction, key 3 is written before the truncate and key 2 after it.
load
id,v,op,lsn,at
3,a,I,10,2025-03-05
,,T,11,2025-03-05
2,b,I,12,2025-03-05
---
run 2, bronze.t: failed, rows_read 3
error: bronze.t: DataError: in.csv has deletes without a key, so the rows that they mean would stay
  at = 2025-03-05
  help: if such an event deletes all keys, name it with `truncate_when` under `merge`; otherwise have the key delivered, or leave those rows out with source.where
Nothing was written.
exit code 1

untouched bronze.t

table business_key: [id], strategy: scd2, merge: { valid_from: at, sequence_by: [lsn], delete_when: "op = 'D'", truncate_when: "op = 'T'" }

apply
---
run 3, bronze.t: rows_read 3, rows_written 6, duplicates_dropped 1, updated 1, deleted 1, unchanged 1
  note: 1 duplicate row(s) dropped

# Key 4 was there at that time too. Key 1 comes back.
load
id,v,op,lsn,at
4,a,I,3,2025-03-02
1,b,I,20,2025-03-09
---
run 4, bronze.t: rows_read 2, rows_written 3, inserted 2, deleted 1

# An earlier truncate comes last, with a key that means nothing.
load
id,v,op,lsn,at
0,,T,4,2025-03-03
---
run 5, bronze.t: rows_read 1, rows_written 7, deleted 3, late 1

query SELECT id, v, CAST(_valid_from AS DATE) AS since, CAST(_valid_to AS DATE) AS until, _is_deleted FROM t WHERE _valid_to IS DISTINCT FROM _valid_from
---
id | v | since | until | _is_deleted
1 | a | 2025-03-01 | 2025-03-03 | true
1 | b | 2025-03-09 | NULL | false
2 | a | 2025-03-01 | 2025-03-03 | true
2 | b | 2025-03-05 | NULL | false
4 | a | 2025-03-02 | 2025-03-03 | true

pipetree verify
---

# Without the old files, the rows alone tell the past. A restore forgets a truncate as it forgets any event.
pipetree vacuum --retain 0s
---

pipetree restore --to-run <run 1>
---

load
id,v,op,lsn,at
4,a,I,3,2025-03-02
---

query SELECT id FROM t WHERE _is_current
---
id
1
2
4

# An erased key gets no delete event, and the truncate goes on holding for the others.
load
id,v,op,lsn,at
,,T,11,2025-03-05
---

pipetree erase t --key id=4
---

load
id,v,op,lsn,at
4,secret,I,5,2025-03-04
5,a,I,6,2025-03-04
---

gone secret

query SELECT DISTINCT id FROM t WHERE id > 2 OR _is_current
---
id
5

query SELECT count(*) AS n FROM t WHERE _is_current
---
n
0

pipetree verify
---
