# What a file does not settle is asked for and then remembered.
table business_key: [id], strategy: scd1

load
id;x;day
1;1,234;2026-01-01
---
run 1, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column x: `1,234` could have a decimal mark or a thousands mark
  help: set `decimal` and `thousands` on the system, such as `thousands: ","` if 1,234 is over a thousand, or `decimal: ","` if it is about one; or keep it as text with `columns: { x: string }`
Nothing was written.
exit code 1

load
id;x;day
1;1.234;2026-01-01
---
run 2, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column x: `1.234` could have a decimal mark or a thousands mark
  help: set `decimal` and `thousands` on the system, such as `thousands: "."` if 1.234 is over a thousand, or `decimal: "."` if it is about one; or keep it as text with `columns: { x: string }`
Nothing was written.
exit code 1

load
id;x;day
1;1;2026-01-01
2;1;03/04/2026
---
run 3, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 3, column day: `03/04/2026` is a date whose day, month and year the column does not settle
  help: set `date_format` on the system, such as "%d/%m/%Y" or "%m/%d/%Y"; or keep it as text with `columns: { day: string }`
Nothing was written.
exit code 1

load
id;x;day
1;1;31/01/26
---
run 4, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column day: `31/01/26` is a date whose day, month and year the column does not settle
  help: set `date_format` on the system, such as "%d/%m/%y" for a two-digit year; if the order differs between rows or files, correct them; or keep it as text with `columns: { day: string }`
Nothing was written.
exit code 1

load
id;x;y;day
1;1,234;0,5;04/30/2026
---

load
id;x;y;day
2;5,678;1;03/04/2026
---

pipetree plan
---
...
-- bronze.t: guessed: the separator is a semicolon
...
-- bronze.t: guessed: x has a decimal comma
...
-- bronze.t: guessed: day has the month before the day
...

load
id;x;y;day
3;5.678;1;03/04/2026
---
run 7, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column x: `5.678` could have a decimal mark or a thousands mark
  help: set `decimal` and `thousands` on the system, such as `thousands: "."` if 1.234 is over a thousand, or `decimal: "."` if it is about one; or keep it as text with `columns: { x: string }`
Nothing was written.
exit code 1

query SELECT id, x, day FROM t
---
id | x     | day
1  | 1.234 | 2026-04-30
2  | 5.678 | 2026-03-04
