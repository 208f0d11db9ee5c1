table business_key: [id], strategy: scd1, source: { system: erp, exclude_columns: [mail], on_bad_row: quarantine,
  derive: { domain: "split_part(mail, '@', 2)", phone: "right(phone, 2)" } }, max_quarantined_ratio: 1,
  checks: { small: { expect: n < 5, on_failure: quarantine } }

load
id,mail,phone,n
1,SECRET@a.org,SECRET-11,1
---
run 1, bronze.t: rows_read 1, rows_written 1, inserted 1

load
id,mail,phone,n
2,SECRET@b.org,SECRET-22,2
3,SECRET@c.org,SECRET-33,9
4,SECRET@d.org,SECRET-44,4,extra
---
run 2, bronze.t: rows_read 3, rows_written 1, inserted 1, quarantined 2
  note: 2 row(s) quarantined; to see them: pipetree quarantine bronze.t --run <run 2>
  warning: quarantine

query SELECT id, phone, domain FROM t
---
id | phone | domain
1  | 11    | a.org
2  | 22    | b.org

gone SECRET

# Nor does an error quote it.
table business_key: [id], strategy: scd1, source: { system: erp, exclude_columns: [mail], derive: { number: CAST(mail AS INT) } }

load
id,mail,phone,n
5,SECRET@e.org,55,5
---
run 3, bronze.t: failed
error: bronze.t: SqlError: in.csv: source.derive.number: […]
  help: correct the expression; a value that may not fit a type needs TRY_CAST
Nothing was written.
exit code 1

gone SECRET

table business_key: [id], strategy: scd1, source: { system: erp, exclude_columns: [mail], derive: { domain: lower(mial) } }

apply
---
run 4, bronze.t: failed
error: bronze.t: SchemaError: in.csv: source.derive.domain: the extract has no column `mial` that the table keeps
  help: did you mean `id`? Text goes in single quotes.
Nothing was written.
exit code 1

untouched bronze.t

table business_key: [id], strategy: scd1, source: { system: erp, derive: { domain: lower(mail } }

apply
---
error: pipeline.yaml has 1 error(s)
  line 5: bronze.tables.t.source.derive.domain: this is not one expression: Expected: ), found: EOF
    help: write one SQL expression, such as "lower(mail)"
exit code 1
