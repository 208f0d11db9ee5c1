-- A guard. It has a row if the erasure touches most of the table, and --force has not confirmed that.
-- In a very small table one person may well be most of it.
SELECT counts.touched
FROM counts
CROSS JOIN run
WHERE counts.touched >= 8 AND 2 * counts.touched > counts.total AND NOT run.is_confirmed
