# Each row is then an update at the step's date, after those above it. A field that is given counts.
write pipeline.yaml
systems:
  db: { type: database, driver: postgresql, uri: { secret: db } }
  dms: { type: csv, path: 'dms/*.csv', changes: dms }
  lake: { type: delta, path: lake, changes: delta }
bronze:
  defaults: { business_key: [id], strategy: scd2 }
  tables:
    logged: { source: { system: db, replication: { publication: history } } }
    moved: { source: { system: dms }, strategy: scd1, merge: { delete_mode: hard } }
    fed: { source: { system: lake } }
---

write tests/a.yaml
- name: the log
  steps:
    - given: { logged: "id,v\r\n1,a\r\n1,\"b\nc\"\r\n2,x\r\n" }
    - given: { logged: "id,v,_op\n1,d,u\n2,,d\n" }
      expect:
        logged: |
          id,v,_valid_from,_valid_to,_is_deleted
          1,a,2025-01-01,2025-01-01,false
          1,"b
          c",2025-01-01,2025-01-02,false
          1,d,2025-01-02,,false
          2,x,2025-01-01,2025-01-02,true
          2,,2025-01-02,2025-01-02,true
- name: dms
  steps:
    - given: { moved: "id,v\n1,a\n2,x\n" }
    - given: { moved: "Op,id,v\nU,1,b\nD,2,x\n" }
      expect: { moved: "id,v\n1,b\n" }
- name: delta
  steps:
    - given: { fed: "id,v\n1,a\n" }
    - given: { fed: "id,v\n1,b\n" }
      expect: { fed: "v,_valid_from,_is_current\na,2025-01-01,false\nb,2025-01-02,true\n" }
---

pipetree test
---
tests/a.yaml: the log: ok
tests/a.yaml: dms: ok
tests/a.yaml: delta: ok
3 passed, 0 failed.
