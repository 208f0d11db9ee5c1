table business_key: [id], strategy: scd2, merge: { snapshot: true }

load
id,qty
a,5
b,6
Total,11
Source: the stock system,
---
run 1, bronze.t: failed
error: bronze.t: SourceError: in.csv: its last rows end with what looks like a total or a footnote, `Total,11`
  help: if it is no row, set `skip_last_rows: 2` on the system; if it is one, say so with `skip_last_rows: 0`
Nothing was written.
exit code 1

system type: csv, path: in.csv, skip_last_rows: 2
apply
---

query SELECT id, qty FROM t
---
id | qty
a  | 5
b  | 6

# The next file lacks those lines, and would lose its last rows.
load
id,qty
a,5
b,6
c,7
---
run 3, bronze.t: failed
error: bronze.t: SourceError: in.csv: `skip_last_rows` would leave out `b,6`, which looks like a row
  help: the file may be cut off, or lack its trailer: have it delivered again, or correct `skip_last_rows`; if that line is the trailer, give its pattern, as in `trailer: "^b\\b"`
Nothing was written.
exit code 1

untouched bronze.t

# There is a company of that name.
system type: csv, path: in.csv, skip_last_rows: 0
load
id,qty
a,5
b,6
Total,3
---

query SELECT id FROM t
---
id
a
b
Total
