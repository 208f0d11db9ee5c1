# A separator may be any text.
system type: csv, path: in.csv, delimiter: '~|~'
table business_key: [id], strategy: scd2, merge: { snapshot: true }

load
id~|~v~|~w
1~|~"a~|~b"~|~~x
2~|~~|~c
---

query SELECT id, v, w FROM t
---
id | v            | w
1  | "a~\u007c~b" | ~x
2  | NULL         | c

load
id~|~v~|~w
1~|~"a~|~b
---
run 2, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column v: the quote that opens `"a~|~b` is never closed, so the file may be cut off
  help: have the file delivered again; if quotes are plain text in it, set `quote: ""`
Nothing was written.
exit code 1

# One sign of two bytes.
restart
system type: csv, path: in.csv, delimiter: '¦'
table business_key: [id], strategy: scd2, merge: { snapshot: true }

load
id¦v¦w
1¦"a¦b"¦~x
2¦¦c
---

query SELECT id, v, w FROM t
---
id | v    | w
1  | a¦b  | ~x
2  | NULL | c

load
id¦v¦w
1¦"a¦b
---
run 2, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column v: the quote that opens `"a¦b` is never closed, so the file may be cut off
  help: have the file delivered again; if quotes are plain text in it, set `quote: ""`
Nothing was written.
exit code 1

# A usual sign, doubled.
restart
system type: csv, path: in.csv, delimiter: '||'
table business_key: [id], strategy: scd2, merge: { snapshot: true }

load
id||v||w
1||"a||b"||~x
2||||c
---

query SELECT id, v, w FROM t
---
id | v                | w
1  | "a\u007c\u007cb" | ~x
2  | NULL             | c

load
id||v||w
1||"a||b
---
run 2, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column v: the quote that opens `"a||b` is never closed, so the file may be cut off
  help: have the file delivered again; if quotes are plain text in it, set `quote: ""`
Nothing was written.
exit code 1

# A word.
restart
system type: csv, path: in.csv, delimiter: '<sep>'
table business_key: [id], strategy: scd2, merge: { snapshot: true }

load
id<sep>v<sep>w
1<sep>"a<sep>b"<sep>~x
2<sep><sep>c
---

query SELECT id, v, w FROM t
---
id | v       | w
1  | a<sep>b | ~x
2  | NULL    | c

load
id<sep>v<sep>w
1<sep>"a<sep>b
---
run 2, bronze.t: failed
error: bronze.t: SourceError: in.csv: line 2, column v: the quote that opens `"a<sep>b` is never closed, so the file may be cut off
  help: have the file delivered again; if quotes are plain text in it, set `quote: ""`
Nothing was written.
exit code 1
