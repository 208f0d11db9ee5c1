# An operator binds more tightly than a comparison, on either side of it.
system type: json, path: in.json
table strategy: append, columns: { doc: string }, source: { system: erp, where: "doc ->> 'kind' = 'order' AND 'x' <> doc -> 'by' ->> 'name'" }

load
{"id": 1, "doc": {"kind": "order", "by": {"name": "Ann"}, "sum": "12345678901234567.89", "day": "2025-03-01", "lines": [4, 5]}}
{"id": 2, "doc": {"kind": "order", "by": {"name": "x"}}}
{"id": 3, "doc": {"kind": "quote", "by": {"name": "Bob"}}}
---

query SELECT id, doc -> 'by' ->> 'name' || '!' AS name, (doc -> 'lines' -> 1)::int * 2 AS twice, doc -> 'by' AS who FROM t
---
id | name | twice | who
1 | Ann! | 10 | {"name":"Ann"}

# No digit is lost to a double.
query SELECT CAST(CAST(json_get(doc, 'sum') AS DECIMAL(20, 2)) AS VARCHAR) AS amount, CAST(doc -> 'day' AS DATE) AS day, doc ->> 'none' AS other FROM t
---
amount | day | other
12345678901234567.89 | 2025-03-01 | NULL

query SELECT 'x' || doc -> 'by' ->> 'name' AS name, doc -> 'lines' ->> 0 AS first, '{"n": 12345678901234567890}' -> 'n' AS long FROM t
---
name | first | long
xAnn | 4  | 12345678901234567890

# As JSON, a string has its quotes and a number is text.
pipetree query "SELECT id FROM t WHERE doc -> 'kind' = 'order'"
---
error: a JSON value cannot be compared or computed with
  help: write ->> for its text, or cast it, as in (doc -> 'sum')::decimal(10,2)
exit code 1

pipetree query "SELECT doc #>> '{lines,0}' FROM t"
---
error: there is no operator #>>
  help: write each step of the path, as in doc -> 'lines' ->> 0
exit code 1
