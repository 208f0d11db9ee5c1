load
id,ean,share
1,5012345000017,0.5
2,X1,0.25
---

load
id,ean,share
1,5.01235E+12,0.5
2,X1,0.25
---
run 2, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column ean: `5.01235E+12` is in exponent form, and may have lost digits
  the table has a code that a spreadsheet would shorten to this
  help: a spreadsheet does this to long numbers; export the file again without one, or with the column formatted as text. If the value is meant, pin the column: `columns: { ean: string }`
Nothing was written.
exit code 1

untouched bronze.t

load
id,ean,share
1,5012345000017,#DIV/0!
2,X1,0.25
---
run 3, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column share: `#DIV/0!` is the error of a spreadsheet's formula
  help: correct the formula and save the file again; if it means that there is no value, set `null_values: ["#DIV/0!"]` on the system; if it is meant as text, pin the column: `columns: { share: string }`
Nothing was written.
exit code 1

untouched bronze.t

system type: csv, path: in.csv, null_values: ["#DIV/0!"]
apply
---

query SELECT ean, share FROM t WHERE _is_current
---
ean           | share
5012345000017 | NULL
X1            | 0.25
