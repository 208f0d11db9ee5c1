-- The row of a missing key is marked as deleted and stamped. Its values stay.
SELECT
    {{ each("stored", stored_columns) | indent(4) }}
    stored._inserted_at,
    run.started_at AS _updated_at,
    TRUE AS _is_deleted,
    run.execution_id AS _execution_id,
    run.source_system AS _source_system
FROM replaced AS stored
CROSS JOIN run
WHERE EXISTS (
    SELECT 1 FROM missing
    WHERE {{ same("missing", "stored", key) | indent(8) }}
)
