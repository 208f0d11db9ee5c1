table business_key: [id], strategy: scd2, merge: { on_duplicates: fail }
load
id,city
kim77,Oslo
lee,Lima
---

load
id,city
kim77,Oslo
kim77,Bergen
---
run 2, bronze.t: failed, rows_read 2
error: bronze.t: DataError: in.csv has rows that tie for their key and differ, and on_duplicates is fail
  tied: id = kim77
  help: correct the extract, order the rows with merge.sequence_by, which takes _position for the order of a file's lines, or keep the greatest row with `on_duplicates: resolve` under `merge`
Nothing was written.
exit code 1

pipetree erase t --key id=kim77
---

gone Bergen

query SELECT error_message FROM _meta.pipeline_run_log WHERE status = 'failed'
---
error_message
"in.csv has rows that tie for their key and differ, and on_duplicates is fail\n  tied: id = […]\n  help: correct the extract, order the rows with merge.sequence_by, which takes _position for the order of a file's lines, or keep the greatest row with `on_duplicates: resolve` under `merge`"
