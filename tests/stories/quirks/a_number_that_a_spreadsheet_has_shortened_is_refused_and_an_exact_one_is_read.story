# A number that a spreadsheet has shortened is refused and an exact one is read.
table business_key: [id], strategy: scd2, merge: { snapshot: true }

load
id,ean
100000,4006381333931
5012345000017,200000
---

load
id,ean
100000,4006381333931
5.01235E+12,200000
---
run 2, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 3, column id: `5.01235E+12` is in exponent form, and may have lost digits
  help: a spreadsheet does this to long numbers; export the file again without one, or with the column formatted as text. If the value is meant, pin the column: `columns: { id: string }`
Nothing was written.
exit code 1

unchanged bronze.t

load
id,ean
1E+05,4006381333931
5012345000017,200000
---
run 3, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column id: `1E+05` is in exponent form, and may have lost digits
  help: a spreadsheet does this to long numbers; export the file again without one, or with the column formatted as text. If the value is meant, pin the column: `columns: { id: string }`
Nothing was written.
exit code 1

unchanged bronze.t

load
id,ean
100000,4.00638E+12
5012345000017,200000
---
run 4, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column ean: `4.00638E+12` is in exponent form, and may have lost digits
  help: a spreadsheet does this to long numbers; export the file again without one, or with the column formatted as text. If the value is meant, pin the column: `columns: { ean: double }`
Nothing was written.
exit code 1

unchanged bronze.t

load
id,ean
1e+05,4.006381333931E12
5012345000017,2e+05
---
run 5, bronze.t: rows_read 2, unchanged 2

unchanged bronze.t

# A first load has no stored value to hold it against.
restart
table business_key: [id], strategy: scd1

load
id,ean
1,4006381333931
2,5.01235E+12
---
run 1, bronze.t: rows_read 2, rows_written 2, inserted 2
  note: ean is read as double, and has `5.01235E+12`; if that is a code that a spreadsheet has shortened, its digits are lost, so export the file again and load it with --init
  warning: reading

# Among codes it is refused until the column is pinned.
restart
table business_key: [id], strategy: scd1

load
id
A7
5.01235E+12
---
run 1, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 3, column id: `5.01235E+12` is in exponent form, and may have lost digits
  help: a spreadsheet does this to long numbers; export the file again without one, or with the column formatted as text. If the value is meant, pin the column: `columns: { id: string }`
Nothing was written.
exit code 1

table business_key: [id], strategy: scd1, columns: { id: string }

apply
---

query SELECT id FROM t
---
id
5.01235E+12
A7
