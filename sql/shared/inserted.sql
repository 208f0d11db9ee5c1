{% if strategy == "scd2" %}
-- The insert: a new current version for each new or changed key.
{% else %}
-- The rows that are new in the table.
{% endif %}
SELECT
    {{ each("delivered", columns) | indent(4) }}
    run.started_at AS _inserted_at,
    run.started_at AS _updated_at,
    FALSE AS _is_deleted,
    run.execution_id AS _execution_id,
{% if strategy == "scd2" %}
    run.source_system AS _source_system,
    run.run_time AS _valid_from,
    NULL AS _valid_to,
    TRUE AS _is_current
{% else %}
    run.source_system AS _source_system
{% endif %}
FROM {{ new_rows }} AS delivered
CROSS JOIN run
{% if strategy == "scd2" %}
WHERE delivered._outcome IN ('insert', 'update')
{% elif strategy == "scd1" %}
WHERE delivered._outcome = 'insert'
{% endif %}
