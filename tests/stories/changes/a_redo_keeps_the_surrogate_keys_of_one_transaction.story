system type: json, path: 'in_{date}.jsonl', changes: debezium
table business_key: [id], strategy: scd2, surrogate_key: sk

write in_2025-03-01.jsonl
{"op":"c","after":{"id":1,"v":1,"notes":"long"},"source":{"table":"t","ts_ms":1740790800000,"lsn":1}}
---

write in_2025-03-02.jsonl
{"op":"u","after":{"id":1,"v":2,"notes":"__debezium_unavailable_value"},"source":{"table":"t","ts_ms":1740877200000,"lsn":30}}
{"op":"u","after":{"id":1,"v":3,"notes":"__debezium_unavailable_value"},"source":{"table":"t","ts_ms":1740877200000,"lsn":31}}
---

apply
---

pipetree vacuum --retain 0s
---

write in_2025-03-02.jsonl
{"op":"u","after":{"id":1,"v":1,"notes":"longer"},"source":{"table":"t","ts_ms":1740873600000,"lsn":24}}
{"op":"u","after":{"id":1,"v":2,"notes":"__debezium_unavailable_value"},"source":{"table":"t","ts_ms":1740877200000,"lsn":30}}
{"op":"u","after":{"id":1,"v":3,"notes":"__debezium_unavailable_value"},"source":{"table":"t","ts_ms":1740877200000,"lsn":31}}
---

apply --redo-from 2025-03-02
---
run 2, bronze.t: restore
  note: put back to before 2025-03-02, to merge again from there
run 2, bronze.t as of 2025-03-02: rows_read 3, rows_written 4, updated 2, unchanged 1

query SELECT sk, v, notes, _is_current FROM t
---
sk | v | notes  | _is_current
1  | 1 | long   | false
2  | 2 | longer | false
3  | 3 | longer | true
4  | 1 | longer | false

pipetree history t --key id=1
---
2025-03-01T01:00:00Z  inserted in run <run 1>, from in_2025-03-01.jsonl
    v: 1
    notes: long
    _op: c
    _event_time: 2025-03-01T01:00:00Z
    _log_position: 00000000/00000001
2025-03-02  updated in run <run 2+>, from in_2025-03-02.jsonl
    notes: long → longer
    _op: c → u
    _event_time: 2025-03-01T01:00:00Z → 2025-03-02T00:00:00Z
    _log_position: 00000000/00000001 → 00000000/00000018
2025-03-02T01:00:00Z  corrected in run <run 2+>, from in_2025-03-02.jsonl
    v: 2
    notes: longer
    _op: u
    _event_time: 2025-03-02T01:00:00Z
    _log_position: 00000000/0000001E
2025-03-02T01:00:00Z  updated in run <run 2+>, from in_2025-03-02.jsonl
    v: 1 → 3
    _event_time: 2025-03-02T00:00:00Z → 2025-03-02T01:00:00Z
    _log_position: 00000000/00000018 → 00000000/0000001F
2025-03-01T01:00:00Z  retracted in run <run 2>
    v: 1
    notes: long
    _op: c
    _event_time: 2025-03-01T01:00:00Z
    _log_position: 00000000/00000001
    _valid_to: 2025-03-02T01:00:00Z
2025-03-02T01:00:00Z  retracted in run <run 2>
    v: 2
    notes: long
    _op: u
    _event_time: 2025-03-02T01:00:00Z
    _log_position: 00000000/0000001E
    _valid_to: 2025-03-02T01:00:00Z
2025-03-02T01:00:00Z  retracted in run <run 2>
    v: 3
    notes: long
    _op: u
    _event_time: 2025-03-02T01:00:00Z
    _log_position: 00000000/0000001F
