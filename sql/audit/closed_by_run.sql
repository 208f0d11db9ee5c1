-- The versions that the run closed. Nothing stamps a closed version again, so the table itself still tells.
SELECT stored.*
FROM target AS stored
CROSS JOIN run
WHERE stored._execution_id = run.execution_id AND NOT stored._is_current AND stored._inserted_at < run.started_at
