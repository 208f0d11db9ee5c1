-- With `delete_mode: ignore`, delete rows are dropped.
SELECT *
FROM keyed
WHERE NOT _is_delete
