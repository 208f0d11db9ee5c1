# An event that is late, known, a partial update or a truncate.
write pipeline.yaml
systems: { erp: { type: json, path: in.jsonl, changes: debezium } }
bronze: { tables: { t: { source: { system: erp }, business_key: [id], strategy: scd2 } } }
---

write in.jsonl
{"op":"c","after":{"id":1,"city":"Oslo"},"source":{"ts_ms":1740787200000,"lsn":1}}
{"op":"d","before":{"id":2},"source":{"ts_ms":1740787200000,"lsn":2}}
null
{"op":"u","after":{"id":1,"city":"Riga"},"source":{"ts_ms":1740960000000,"lsn":5}}
---

apply
---
run 1, bronze.t: rows_read 3, rows_written 3, inserted 1, updated 1, unchanged 1

pipetree explain t --key id=1
---
bronze.t, id = 1, on <run 1>: inserted, updated (run <run 1>)
  source   in.jsonl has the key on lines 1 and 4
  changes  line 1, at 2025-03-01, inserted: no version was valid just before it
             WHEN NOT settled._follows_version THEN 'insert'
           line 4, at 2025-03-03, updated: it ends a version, and begins the next
             WHEN settled._follows_version THEN 'update'
  table    valid from 2025-03-01 until 2025-03-03: city = Oslo
           valid from 2025-03-03 on: city = Riga

write in.jsonl
{"op":"u","after":{"id":1,"city":"Riga"},"source":{"ts_ms":1740960000000,"lsn":5}}
{"op":"u","after":{"id":1,"city":"Lima"},"source":{"ts_ms":1740873600000,"lsn":3}}
{"op":"u","after":{"id":1,"city":"__debezium_unavailable_value"},"source":{"ts_ms":1741046400000,"lsn":6}}
{"op":"t","source":{"ts_ms":1741132800000,"lsn":7}}
---

apply
---
run 2, bronze.t: rows_read 4, rows_written 6, deleted 1, late 1, unchanged 3

pipetree explain t --key id=1
---
bronze.t, id = 1, on <run 2>: late, unchanged, deleted (run <run 2>)
  source    in.jsonl has the key on lines 1, 2 and 3
  accepted  line 1 is not stored: the table has that event, or one of its time with a higher sequence
  changes   line 2, at 2025-03-02, late: it is not after the key's last stored event, and goes in at its own time
              WHEN settled._valid_from <= latest._latest THEN 'late'
            line 3, at 2025-03-04, unchanged: it has the tracked values of the event before it
              WHEN settled._is_repeat THEN 'unchanged'
            a truncate, at 2025-03-05, deleted: a truncate ends a version
              WHEN settled._is_swept AND settled._follows_version THEN 'truncated'
  table     valid from 2025-03-01 until 2025-03-02: city = Oslo
            valid from 2025-03-02 until 2025-03-03: city = Lima
            valid from 2025-03-03 until its deletion on 2025-03-05: city = Riga
            kept at 2025-03-04, and never valid: city = Riga
