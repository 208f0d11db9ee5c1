-- A row for each new event.
SELECT
    changes.* EXCLUDE (_is_delete, {{ "_is_swept, " if "truncated" in outcomes }}_valid_from, _valid_to, _is_deleted, _outcome),
    run.started_at AS _inserted_at,
    run.started_at AS _updated_at,
    changes._is_deleted,
    run.execution_id AS _execution_id,
    run.source_system AS _source_system,
    changes._valid_from,
    changes._valid_to,
    changes._valid_to IS NULL AS _is_current
FROM changes
CROSS JOIN run
