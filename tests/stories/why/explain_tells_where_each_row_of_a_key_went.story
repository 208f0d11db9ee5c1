# Rows that are kept, lose, are filtered, fail a check or cannot be read; a missing key; a refused run; and a file that is gone.
write pipeline.yaml
systems: { erp: { type: csv, path: "t_{date}.csv" } }
bronze:
  tables:
    t:
      source: { system: erp, where: "city <> 'Test'", on_bad_row: quarantine }
      business_key: [id]
      strategy: scd2
      merge: { snapshot: true, sequence_by: [seq], ignore_columns: [seq] }
      max_quarantined_ratio: 1
      checks: { paid: { expect: "n > 0", on_failure: quarantine } }
---

write t_2025-03-01.csv
id,city,n,seq
1,Oslo,1,1
2,Lima,1,1
3,Pune,1,1
4,Bern,1,1
5,Doha,1,5
6,Kyiv,1,1
7,Rome,1,1
---

write t_2025-03-02.csv
id,city,n,seq
1,Riga,1,2
1,Oslo,1,3
2,Graz,2,2
3,Test,1,2
4,Bern,0,2
5,Linz,1,2
6,Kyiv,x,2
8,Nice,1,2
---

apply
---
run 1, bronze.t as of 2025-03-01: rows_read 7, rows_written 7, inserted 7
run 1, bronze.t as of 2025-03-02: rows_read 7, rows_written 7, duplicates_dropped 1, inserted 1, updated 1, deleted 2, snapshot_deleted 2, late 1, unchanged 1, quarantined 2, rows_filtered 1
  note: 1 duplicate row(s) dropped
  note: snapshot: 2 key(s) not in the source were deleted
  note: snapshot: 1 of the deleted keys are in the extract, and `where` left them out; to hold the key of a bad row, use `checks` with `on_failure: quarantine`
  note: 2 row(s) quarantined; to see them: pipetree quarantine bronze.t --run <run 1+>
  warning: quarantine

pipetree explain t --key id=1
---
bronze.t, id = 1, on 2025-03-02: unchanged (run <run 1+>)
  source   t_2025-03-02.csv has the key on lines 2 and 3
  batch    kept line 3, whose seq is higher; line 2 had city = Riga
  changes  unchanged: city and n equal the version valid from 2025-03-01; only ignored columns differ: seq 1 → 3
             WHEN (batch."seq" IS DISTINCT FROM stored."seq") THEN 'refresh'

pipetree explain t --key id=2 --on 2025-03-02
---
bronze.t, id = 2, on 2025-03-02: updated (run <run 1+>)
  source   t_2025-03-02.csv has the key on line 4
  changes  updated: city Lima → Graz, n 1 → 2
             WHEN (batch."city" IS DISTINCT FROM stored."city") OR … THEN 'update'
  table    valid from 2025-03-01 until 2025-03-02: city = Lima, n = 1
           valid from 2025-03-02 on: city = Graz, n = 2

pipetree explain t --key id=3
---
bronze.t, id = 3, on 2025-03-02: deleted (run <run 1+>)
  source    t_2025-03-02.csv has the key on line 5
  selected  line 5 is left out by `where: city <> 'Test'`
  changes   deleted: the key is active, and the snapshot lacks it
              WHEN batch."id" IS NULL THEN 'missing'
  table     valid from 2025-03-01 until its deletion on 2025-03-02: city = Pune, n = 1

pipetree explain t --key id=4
---
bronze.t, id = 4, on 2025-03-02: quarantined (run <run 1+>)
  source       t_2025-03-02.csv has the key on line 6
  quarantined  line 6 breaks the check paid with n = 0, and is set aside
  held         the key is not missing, as a quarantined row has it or may have it

pipetree explain t --key id=5
---
bronze.t, id = 5, on 2025-03-02: late (run <run 1+>)
  source   t_2025-03-02.csv has the key on line 7
  changes  late: the table knows a higher sequence for the key than seq = 2 (the stored row has seq = 5)
             WHEN late._is_late THEN 'late'
  table    kept at 2025-03-01, and never valid: city = Linz, n = 1

pipetree explain t --key id=6
---
bronze.t, id = 6, on 2025-03-02: quarantined (run <run 1+>)
  source      t_2025-03-02.csv has the key on line 8
  unreadable  line 8 is quarantined: column n: `x` does not fit the column's type, bigint
  held        the key is not missing, as a quarantined row has it or may have it

pipetree explain t --key id=7
---
bronze.t, id = 7, on 2025-03-02: deleted (run <run 1+>)
  source   no row of t_2025-03-02.csv has the key
  changes  deleted: the key is active, and the snapshot lacks it
             WHEN batch."id" IS NULL THEN 'missing'
  table    valid from 2025-03-01 until its deletion on 2025-03-02: city = Rome, n = 1

pipetree explain t --key id=8 --run 2025-03-01
---
bronze.t, id = 8, on 2025-03-01: absent (run <run 1>)
  source  no row of t_2025-03-01.csv has the key
  table   has changes of the key on 2025-03-02; `pipetree history` lists them

pipetree explain t --key id=80
---
bronze.t, id = 80, on 2025-03-02: absent (run <run 1+>)
  source  no row of t_2025-03-02.csv has the key
  table   has no record of the key; the nearest are id = 8, id = 7 and id = 6

pipetree explain t --key id=1 --on 2025-03-09
---
error: bronze.t: no load stands for 2025-03-09
  help: the nearest is that of 2025-03-02
exit code 1

pipetree explain t --key di=1
---
error: bronze.t: the table has no column `di`
  its key is id
  help: did you mean `city`?
exit code 1

write t_2025-03-03.csv
id,city,n,seq
1,Oslo,1,3
---

pipetree explain t --key id=2 --pending
---
bronze.t, id = 2, on 2025-03-03: refused (pending)
  source   no row of t_2025-03-03.csv has the key
  changes  deleted: the key is active, and the snapshot lacks it
             WHEN batch."id" IS NULL THEN 'missing'
  table    valid from 2025-03-02 until its deletion on 2025-03-03: city = Graz, n = 2
  run      would be refused, so none of this is stored: 5 of 6 active keys are missing from t_2025-03-03.csv, more than 0.5

apply
---
run 2, bronze.t as of 2025-03-03: failed, rows_read 1
error: bronze.t: SnapshotGuardError: 5 of 6 active keys are missing from t_2025-03-03.csv, more than 0.5
  missing: id = 2, 4, 5, 6, 8
  to pass over this extract for good: pipetree apply --select bronze.t --skip-extract 2025-03-03
  help: if they are really gone, raise merge.snapshot_max_missing_ratio, or run once: pipetree apply --select bronze.t --max-missing-ratio 0.84
Nothing was written.
exit code 1

pipetree explain t --key id=2
---
bronze.t, id = 2, on 2025-03-03: refused (run <run 2>)
  source   no row of t_2025-03-03.csv has the key
  changes  deleted: the key is active, and the snapshot lacks it
             WHEN batch."id" IS NULL THEN 'missing'
  table    valid from 2025-03-02 until its deletion on 2025-03-03: city = Graz, n = 2
  run      was refused, so none of this is stored: 5 of 6 active keys are missing from t_2025-03-03.csv, more than 0.5

# An scd2 table's own rows stand in for the files that vacuum has removed.
pipetree vacuum --retain 0s --select t
---

pipetree explain t --key id=2 --on 2025-03-01
---
bronze.t, id = 2, on 2025-03-01: inserted (run <run 1>)
  source   t_2025-03-01.csv has the key on line 3
  changes  inserted: the key has no current version
             WHEN stored._is_current IS NULL THEN 'insert'
  table    valid from 2025-03-01 on: city = Lima, n = 1

remove t_2025-03-02.csv

pipetree explain t --key id=2 --on 2025-03-02
---
bronze.t, id = 2, on 2025-03-02: updated (run <run 1+>)
  source  the run read t_2025-03-02.csv
  table   updated: city Lima → Graz, n 1 → 2, seq 1 → 2
  lacks   the steps of that run, as t_2025-03-02.csv is gone

pipetree explain t --key id=4 --on 2025-03-02
---
bronze.t, id = 4, on 2025-03-02: quarantined (run <run 1+>)
  source       the run read t_2025-03-02.csv
  quarantined  a row was set aside: paid
  table        has no change of the key from that run
  lacks        the steps of that run, as t_2025-03-02.csv is gone
