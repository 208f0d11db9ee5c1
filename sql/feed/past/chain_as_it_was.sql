-- The table as it was after the run. The keys that later runs have touched get their values and their validity of then.
-- A row that was stamped later gets its first stamp.
SELECT stored.*
FROM target AS stored
CROSS JOIN run
WHERE stored._inserted_at <= run.started_at
    AND NOT EXISTS (
        SELECT 1 FROM validity
        WHERE {{ same("validity", "stored", key) | indent(12) }}
{% if unknown_member %}
            AND {{ is_no_keyless_member("stored", key) }}
{% endif %}
    )
UNION ALL BY NAME
SELECT
    {{ listed("settled", ([surrogate_key] if surrogate_key else []) + source_columns + ["_carried", "_inserted_at"]) }},
    CASE WHEN settled._updated_at > run.started_at THEN settled._inserted_at ELSE settled._updated_at END AS _updated_at,
    settled._is_deleted,
    CASE
        WHEN settled._updated_at > run.started_at THEN {{ execution_id_at("settled._inserted_at") | indent(8) }}
        ELSE settled._execution_id
    END AS _execution_id,
    settled._source_system,
    settled._valid_from,
    settled._valid_to,
    settled._valid_to IS NULL AS _is_current
FROM settled
CROSS JOIN run
{% if overwritten %}
UNION ALL BY NAME
SELECT stored.*
FROM target AS stored
CROSS JOIN run
WHERE {{ is_original("stored") }} AND stored._updated_at <= run.started_at
    AND EXISTS (SELECT 1 FROM validity WHERE {{ same("validity", "stored", key) | indent(8) }})
{% endif %}
