# Times reach the year 9999.
table business_key: [id], strategy: scd1

load
id,day,at
1,9999-12-31,9999-12-31 23:59:59
2,0001-01-01,0001-02-03 04:05:06
---

query SELECT TRY_CAST(CAST(day AS VARCHAR) AS TIMESTAMP) AS a,
  date_trunc('month', day) AS month, date_trunc('week', at) AS week FROM t
---
a                   | month               | week
0001-01-01T00:00:00 | 0001-01-01T00:00:00 | 0001-01-29T00:00:00
9999-12-31T00:00:00 | 9999-12-01T00:00:00 | 9999-12-27T00:00:00

pipetree query "SELECT date_bin(INTERVAL '1 hour', at) FROM t WHERE id = 1"
---
error: date_bin reaches only from 1677 to 2262, and got 9999-12-31T23:59:59
  help: use date_trunc, or leave such times out with CASE WHEN t < '2262-01-01' THEN … END
exit code 1
