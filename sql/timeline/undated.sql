-- A check. A row without a timestamp belongs to no snapshot: a row here fails the run.
SELECT count(*) AS row_count
FROM snapshots
WHERE _at IS NULL
HAVING count(*) > 0
