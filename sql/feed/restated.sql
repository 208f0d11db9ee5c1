-- Each comes back with its new validity, and with the id and the time of this run. Its values stay.
SELECT stored.* EXCLUDE (_row_id) REPLACE (
    run.started_at AS _updated_at,
    moved._new_is_deleted AS _is_deleted,
    run.execution_id AS _execution_id,
    run.source_system AS _source_system,
    moved._new_valid_to AS _valid_to,
    moved._new_valid_to IS NULL AS _is_current
)
FROM removed AS stored
JOIN moved ON moved._row_id = stored._row_id
CROSS JOIN run
