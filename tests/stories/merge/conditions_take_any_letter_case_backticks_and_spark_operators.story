# Conditions take any letter case, backticks and Spark's operators.
table source: { system: erp, where: "ID < 9" }, business_key: [id], strategy: scd1,
      merge: { delete_when: "`Op Code` <=> 'it''''s' OR flag IS DISTINCT FROM other AND other" }

load
id,op code,flag,other
1,it''s,true,true
2,it's,true,false
3,,false,true
4,,,
9,,,
---
run 1, bronze.t: rows_read 4, rows_written 2, inserted 2, unchanged 2, rows_filtered 1

query SELECT id FROM t
---
id
2
4
