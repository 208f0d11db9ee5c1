-- A guard. The number of rows that have no timestamp, and so belong to no snapshot.
SELECT count(*) AS row_count
FROM snapshots
WHERE _at IS NULL
HAVING count(*) > 0
