# Each column takes the first type that loses nothing.
table business_key: [rev], strategy: scd1

write in.csv
rev,n,zip,phone,x,long,exact,huge,na,only_na,zoned,mixed,nanos,none,bad_day
1.10,-7,042,+49,12.30,12345678901234567890,0.10000000000000001,1e400,NA,NA,2026-01-01T01:00:00+01:00,2026-01-01T00:00:00Z,2026-01-01T00:00:00.000000001,,2026-02-30
1.1,0,7,1,NaN,1,2,1,5,NA,9999-12-31T00:00:00Z,2026-01-01T00:00:00,2026-01-01,,2026-02-01
---

columns
---
rev (string), n (bigint), zip (string), phone (string), x (double), long (decimal(38,0)), exact (decimal(38,17)), huge (string), na (bigint), only_na (string), zoned (timestamptz), mixed (string), nanos (string), none (string), bad_day (string)

apply
---
run 1, bronze.t: rows_read 2, rows_written 2, inserted 2
  note: 1 value(s) such as NULL or N/A were read as NULL, in na

query SELECT rev, CAST(long AS VARCHAR) AS l, CAST(exact AS VARCHAR) AS e, zoned FROM t
---
rev  | l                    | e                   | zoned
1.1  | 1                    | 2.00000000000000000 | 9999-12-31T00:00:00Z
1.10 | 12345678901234567890 | 0.10000000000000001 | 2026-01-01T00:00:00Z
