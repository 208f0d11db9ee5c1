-- The close: the current version of each changed or deleted key ends at the run time.
-- It is stamped, and its values stay.
SELECT
    {{ each("stored", stored_columns) | indent(4) }}
    stored._inserted_at,
    run.started_at AS _updated_at,
    leaving._outcome IN ('delete', 'missing') AS _is_deleted,
    run.execution_id AS _execution_id,
    run.source_system AS _source_system,
    stored._valid_from,
    run.run_time AS _valid_to,
    FALSE AS _is_current
FROM replaced AS stored
JOIN leaving
    ON {{ same("leaving", "stored", key) | indent(4) }}
CROSS JOIN run
WHERE leaving._outcome IN ('update', 'delete', 'missing')
