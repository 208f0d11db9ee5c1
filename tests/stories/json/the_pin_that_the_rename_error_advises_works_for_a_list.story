# The pin that the rename error advises works for a list.
system type: json, path: in.json
table business_key: [id], strategy: scd1

load
{"id": 1, "old": "x"}
---

load
{"id": 1, "tags": ["x"]}
---
run 2, bronze.t: failed
error: bronze.t: SchemaError: in.json: this looks like a rename: the extract no longer has old, and now has tags
  help: if it is one, add `rename: { tags: old }` to the table; to accept it as a new column, pin it: `columns: { tags: string }`
Nothing was written.
exit code 1

table business_key: [id], strategy: scd1, columns: { tags: string }

apply
---

query SELECT tags FROM t
---
tags
["x"]
