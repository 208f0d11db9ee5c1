system type: csv, path: in
table business_key: [id], strategy: scd2, merge: { snapshot: true }

write in/north.csv
id
1
2
---

write in/south.csv
id
3
---

apply
---

remove in/south.csv
write in/south.csv.crdownload
id
---

apply
---
run 2, bronze.t: failed, rows_read 2
  note: not read, as it is not finished: in/south.csv.crdownload
error: bronze.t: SourceError: in/south.csv.crdownload is not finished, and may have the 1 key(s) that the extract lacks
  help: run it again when the delivery is complete; if that file is left over, remove it or list it under the system's `ignore_files`
Nothing was written.
exit code 1

untouched bronze.t

remove in/south.csv.crdownload
write in/south.csv
id
3
4
---

write in/old.tmp
id
---

system type: csv, path: in, ignore_files: [old.tmp]
apply
---

query SELECT id, _is_current FROM t
---
id | _is_current
1  | true
2  | true
3  | true
4  | true

# A date is merged once, so it waits for all its parts.
restart
system type: csv, path: "in/{date}/*.csv"
table business_key: [id], strategy: scd1

write in/2025-03-01/north.csv
id
1
---

write in/2025-03-01/south.csv.part
id
---

apply
---
run 1, bronze.t as of 2025-03-01: failed
error: bronze.t: SourceError: in/2025-03-01/south.csv.part is not finished, so the extract lacks a part
  help: run it again when the delivery is complete; if that file is left over, remove it or list it under the system's `ignore_files`
Nothing was written.
exit code 1

remove in/2025-03-01/south.csv.part
write in/2025-03-01/south.csv
id
2
---

apply
---

query SELECT id FROM t
---
id
1
2
