-- The delivered rows, and a delete row for each swept key. That has the truncate's place in the order.
SELECT *, FALSE AS _is_swept
FROM {{ unswept }}
UNION ALL BY NAME
SELECT swept.*, last_truncate.* EXCLUDE ({{ key | join(", ") }}, _is_new), TRUE AS _is_delete, TRUE AS _is_swept
FROM swept
CROSS JOIN last_truncate
