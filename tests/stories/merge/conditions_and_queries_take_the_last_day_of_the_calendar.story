# Conditions and queries take the last day of the calendar.
table business_key: [id], strategy: scd2, merge: { delete_when: "until < '9999-12-31'" }

load
id,until
1,2026-01-31 10:00:00
2,9999-12-31 23:59:59
---

query SELECT id, coalesce(_valid_to, timestamp '9999-12-31 00:00:00') AS a, until > date '9999-12-30' AS b, _valid_from < now() AS c
FROM t
---
id | a                    | b    | c
2  | 9999-12-31T00:00:00Z | true | true

query SELECT CAST(86400 * id AS TIMESTAMP) AS t FROM t
---
t
1970-01-03T00:00:00
