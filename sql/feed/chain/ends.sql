-- A row for each of the `endings`.
SELECT
    {{ listed("settled", source_columns + ["_carried"]) }},
    run.started_at AS _inserted_at,
    run.started_at AS _updated_at,
    TRUE AS _is_deleted,
    run.execution_id AS _execution_id,
    run.source_system AS _source_system,
    settled._valid_from,
    settled._valid_to,
    FALSE AS _is_current
FROM settled
CROSS JOIN run
WHERE settled._is_end
