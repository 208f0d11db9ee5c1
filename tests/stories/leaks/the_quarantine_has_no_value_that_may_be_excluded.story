table source: { system: erp, exclude_columns: [iban], on_bad_row: quarantine }, max_quarantined_ratio: 1,
      business_key: [id], strategy: scd1
load
id,iban,age
1,DE0012,40
---

load
id,iban,age
1,41,DE0012
2,DE0034,50
---

gone DE00

query SELECT reason, "row" FROM _meta.quarantine
---
reason                                                   | row
column age: `[…]` does not fit the column's type, bigint | {"id":"1","age":"[…]"}
