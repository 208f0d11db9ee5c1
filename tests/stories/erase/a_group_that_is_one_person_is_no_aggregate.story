# A group that is one person is no aggregate, whatever its columns' types and however many they are.
write pipeline.yaml
systems: { erp: { type: csv, path: '{object}_{date}.csv' }, lists: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    customer: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk }
    orders: { source: { system: erp }, strategy: append }
    sales: { logic: sales.sql, strategy: append }
    by_name: { logic: by_name.sql, strategy: replace }
    by_both: { logic: by_both.sql, strategy: replace }
    by_phone: { logic: by_phone.sql, strategy: replace }
    by_order: { logic: by_order.sql, strategy: replace }
    by_first: { logic: by_first.sql, strategy: replace }
---

write sales.sql
SELECT oid, sk, concat(first, ' ', last) AS name FROM new_rows(orders) JOIN customer AS c ON c.id = buyer AND _is_current
---

write by_name.sql
SELECT name, count(*) AS n FROM sales GROUP BY name
---

write by_both.sql
SELECT first, last, count(*) AS n FROM customer WHERE _is_current GROUP BY first, last
---

write by_phone.sql
SELECT phone, count(*) AS n FROM customer WHERE _is_current GROUP BY phone
---

write by_order.sql
SELECT oid, max(phone) AS phone FROM orders JOIN customer AS c ON c.id = buyer AND _is_current GROUP BY oid
---

write by_first.sql
SELECT first, count(*) AS n, min(phone) AS phone FROM customer WHERE _is_current GROUP BY first
---

write customer_2025-03-01.csv
id,first,last,phone,day
1,A,X,491001,1
2,A,Y,491002,1
3,B,X,491003,1
42,B,Y,497777,1
---

write customer_2025-03-02.csv
id,first,last,phone,day
1,A,X,491001,2
2,A,Y,491002,2
3,B,X,491003,2
42,B,Y,497777,2
---

write orders_2025-03-01.csv
oid,buyer
7,42
8,1
---

write orders_2025-03-02.csv
oid,buyer
9,42
10,1
---

apply
---

pipetree erase customer --key id=42 --with-dependents
---

query SELECT name FROM by_name
---
name
A X
NULL

query SELECT first, last FROM by_both
---
first | last
A     | X
A     | Y
B     | X

query SELECT phone FROM by_phone UNION SELECT phone FROM by_order
---
phone
491001
491002
491003

query SELECT first, n FROM by_first
---
first | n
A     | 2
B     | 2
