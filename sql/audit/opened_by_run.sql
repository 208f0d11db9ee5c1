-- The versions that the run inserted.
SELECT stored.*
FROM target AS stored
CROSS JOIN run
WHERE stored._inserted_at = run.started_at
