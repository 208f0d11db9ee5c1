# A window may be ordered by bytes, so a table with a binary key can have a surrogate key.
write pipeline.yaml

systems: { files: { type: csv, path: '{object}.csv' } }
bronze: { tables: { a: { source: { system: files }, strategy: replace } } }
silver: { tables: { hashed: { logic: hashed.sql, business_key: [id], strategy: scd2, surrogate_key: sk } } }
---

write hashed.sql
SELECT decode(id, 'hex') AS id, v FROM bronze.a
---

write a.csv
id,v
ff,a
0a,a
---

apply
---

write a.csv
id,v
ff,b
0a,a
b0,a
---

apply
---

query SELECT sk, encode(id, 'hex') AS id, v FROM hashed
---
sk | id | v
1  | 0a | a
2  | ff | a
3  | b0 | a
4  | ff | b

# Rows with equal bytes are peers, and are in each other's frame.
query SELECT sk, count(*) OVER (ORDER BY id) AS so_far, rank() OVER (ORDER BY named_struct('v', v)) AS place FROM hashed
---
sk | so_far | place
1  | 1      | 1
2  | 4      | 1
3  | 2      | 1
4  | 4      | 4
