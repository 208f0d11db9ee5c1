-- The rows that have been appended since a run.
SELECT stored.*
FROM target AS stored
CROSS JOIN run
WHERE run.since IS NULL OR stored._inserted_at > run.since
