# The third event means the notes of the second, which a check has set aside.
write pipeline.yaml
systems: { cdc: { type: csv, path: 'in/*.csv' } }
bronze:
  tables:
    t:
      source: { system: cdc }
      business_key: [id]
      strategy: scd2
      merge: { valid_from: at }
      checks: { positive: { expect: amount > 0, on_failure: quarantine } }
      max_quarantined_ratio: 1
---

write in/1.csv
id,at,amount,notes
1,2025-03-01T00:00:00Z,5,old
1,2025-03-02T00:00:00Z,-5,new
---

write in/2.csv
id,at,amount,notes
1,2025-03-03T00:00:00Z,7,__debezium_unavailable_value
---

apply
---
run 1, bronze.t: failed, rows_read 3
error: bronze.t: DataError: a row may say "as before" in notes, and mean the value of one that is set aside: 1 row(s) of in/1.csv, in/2.csv are bad
  help: let this table keep every event: give its checks `on_failure: warn`, take `on_bad_row` away, and deliver any rows that `pipetree quarantine` shows again; then quarantine in a `logic` table over this one
Nothing was written.
exit code 1

# It is the same if they come in different runs.
remove in/2.csv

apply
---

write in/2.csv
id,at,amount,notes
1,2025-03-03T00:00:00Z,7,__debezium_unavailable_value
---

apply
---
run 3, bronze.t: failed, rows_read 1
error: bronze.t: DataError: a row may say "as before" in notes, and mean the value of one that is set aside: run <run 2> has quarantined rows
  help: let this table keep every event: give its checks `on_failure: warn`, take `on_bad_row` away, and deliver any rows that `pipetree quarantine` shows again; then quarantine in a `logic` table over this one
Nothing was written.
exit code 1

write pipeline.yaml
systems: { cdc: { type: csv, path: 'in/*.csv' } }
bronze:
  tables:
    t:
      source: { system: cdc }
      business_key: [id]
      strategy: scd2
      merge: { valid_from: at }
      checks: { positive: { expect: amount > 0, on_failure: warn } }
---

write in/3.csv
id,at,amount,notes
1,2025-03-02T00:00:00Z,-5,new
---

apply
---

query SELECT amount, notes FROM t ORDER BY _valid_from
---
amount | notes
5      | old
-5     | new
7      | new
