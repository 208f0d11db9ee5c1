# A dependent that cannot be reached stops the erasure, until --via or --except says what to do.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    customer: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    mails: { logic: mails.sql, business_key: [name], strategy: scd1 }
    shifted: { logic: shifted.sql, business_key: [nr], strategy: scd1 }
---

write mails.sql
SELECT name FROM customer WHERE _is_current
---

write shifted.sql
SELECT id + 0 AS nr, name FROM customer WHERE _is_current
---

write customer.csv
id,name
1,Ann
2,Bo
42,zz
---

apply
---

pipetree erase customer --key id=42 --with-dependents
---
error: bronze.customer: nothing is erased, as dependents hold these values too, and not all can be reached
  bronze.mails: it has them in name, and no column with the key
  bronze.shifted: it has them in name, nr, and no column with the key
  help: --via TABLE.COLUMN names the column in which a table has the key; --except TABLE leaves a table as it is, so that it can be erased by a key of its own
exit code 1

untouched bronze.customer

pipetree erase customer --key id=42 --with-dependents --via shifted.nr --except mails
---
bronze.customer: succeeded, erase: 1 row(s) removed, 0 row(s) changed
  erased: every row of 1 key(s), by id
  its old files go, so no run so far can be replayed
  not erased: its sources, customer.csv
  not erased: bronze.mails, as --except names it
bronze.shifted: succeeded, erase: 1 row(s) removed, 0 row(s) changed
  erased: every row of 1 key(s), by nr
  no run before <run 1> can be restored any more, and no run so far can be replayed
Run <run 3>: 2 succeeded.

query SELECT nr FROM shifted
---
nr
1
2

pipetree erase mails --key name=zz
---

query SELECT name FROM mails
---
name
Ann
Bo
