# An erasure knows a quarantined row by its key as the load read it.
system type: csv, path: in.csv, delimiter: ";", decimal: ",", thousands: ".", null_values: [N/A, ""],
       date_format: "%d/%m/%Y"
table business_key: [id], strategy: scd1, source: { system: erp, on_bad_row: quarantine }, max_quarantined_ratio: 1,
      columns: { id: 'decimal(10,2)', n: int }

load
id;mail;n
1.000;zz-own;x
N/A;zz-nobody's;x
2,50;stays;x
---

pipetree erase t --key id=1000
---
bronze.t: succeeded, erase: 0 row(s) removed, 0 row(s) changed
  kept out of later loads: every row of 1 key(s), by id
  no data file of it has these keys, so none is removed
  not erased: its sources, in.csv
  2 quarantined row(s) removed
Run <run 2>: 1 succeeded.

load
id;mail;n
1.000;zz-own;x
N/A;zz-nobody's;x
2,50;stays;x
---

gone zz

query SELECT count(*) FROM _meta.quarantine WHERE row LIKE '%stays%'
---
count(*)
2

# A whole number with a mark between thousands.
restart
system type: csv, path: in.csv, delimiter: ";", decimal: ",", thousands: ".", null_values: [N/A, ""],
       date_format: "%d/%m/%Y"
table business_key: [id], strategy: scd1, source: { system: erp, on_bad_row: quarantine }, max_quarantined_ratio: 1,
      columns: { id: bigint, n: int }

load
id;mail;n
1.000;zz-own;x
N/A;zz-nobody's;x
2.000;stays;x
---

pipetree erase t --key id=1000
---
bronze.t: succeeded, erase: 0 row(s) removed, 0 row(s) changed
  kept out of later loads: every row of 1 key(s), by id
  no data file of it has these keys, so none is removed
  not erased: its sources, in.csv
  2 quarantined row(s) removed
Run <run 2>: 1 succeeded.

load
id;mail;n
1.000;zz-own;x
N/A;zz-nobody's;x
2.000;stays;x
---

gone zz

query SELECT count(*) FROM _meta.quarantine WHERE row LIKE '%stays%'
---
count(*)
2

# A date with the day first.
restart
system type: csv, path: in.csv, delimiter: ";", decimal: ",", thousands: ".", null_values: [N/A, ""],
       date_format: "%d/%m/%Y"
table business_key: [id], strategy: scd1, source: { system: erp, on_bad_row: quarantine }, max_quarantined_ratio: 1,
      columns: { id: date, n: int }

load
id;mail;n
01/02/1990;zz-own;x
N/A;zz-nobody's;x
02/01/1990;stays;x
---

pipetree erase t --key id=1990-02-01
---
bronze.t: succeeded, erase: 0 row(s) removed, 0 row(s) changed
  kept out of later loads: every row of 1 key(s), by id
  no data file of it has these keys, so none is removed
  not erased: its sources, in.csv
  2 quarantined row(s) removed
Run <run 2>: 1 succeeded.

load
id;mail;n
01/02/1990;zz-own;x
N/A;zz-nobody's;x
02/01/1990;stays;x
---

gone zz

query SELECT count(*) FROM _meta.quarantine WHERE row LIKE '%stays%'
---
count(*)
2

# Text.
restart
system type: csv, path: in.csv, delimiter: ";", decimal: ",", thousands: ".", null_values: [N/A, ""],
       date_format: "%d/%m/%Y"
table business_key: [id], strategy: scd1, source: { system: erp, on_bad_row: quarantine }, max_quarantined_ratio: 1,
      columns: { id: string, n: int }

load
id;mail;n
a;zz-own;x
N/A;zz-nobody's;x
b;stays;x
---

pipetree erase t --key id=a
---
bronze.t: succeeded, erase: 0 row(s) removed, 0 row(s) changed
  kept out of later loads: every row of 1 key(s), by id
  no data file of it has these keys, so none is removed
  not erased: its sources, in.csv
  2 quarantined row(s) removed
Run <run 2>: 1 succeeded.

load
id;mail;n
a;zz-own;x
N/A;zz-nobody's;x
b;stays;x
---

gone zz

query SELECT count(*) FROM _meta.quarantine WHERE row LIKE '%stays%'
---
count(*)
2
