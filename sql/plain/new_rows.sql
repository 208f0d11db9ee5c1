-- The rows that have been appended since a run.
SELECT stored.*
FROM target AS stored
CROSS JOIN run
WHERE stored._inserted_at > run.since
