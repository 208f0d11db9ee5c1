# A copy that is equal loses nothing.
load
id,city
1,Lima
1,Oslo
2,Pune
2,Pune
---
run 1, bronze.t: rows_read 4, rows_written 2, duplicates_dropped 2, inserted 2
  note: 2 duplicate row(s) dropped
  note: conflict: rows tie and differ for id = 1; the greatest counts, and the others are quarantined; to see them: pipetree quarantine bronze.t --run <run 1>
  warning: conflict

query SELECT id, city FROM t
---
id | city
1  | Oslo
2  | Pune

query SELECT reason, "row" FROM _meta.quarantine
---
reason   | row
conflict | {"id":1,"city":"Lima"}

query SELECT warnings FROM _meta.pipeline_run_log
---
warnings
["conflict"]
