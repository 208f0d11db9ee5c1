-- The one extra row for facts to point at, unless the table has it already.
SELECT
{% if surrogate_key %}
    -1 AS {{ surrogate_key }},
{% endif %}
{% for c in columns %}
    {% for k in key if k == c %}run.unknown_key_{{ key_place[c] }}{% else %}NULL{% endfor %} AS {{ c }},
{% endfor %}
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
FROM run
WHERE (
    SELECT count(*) FROM target AS stored CROSS JOIN run
    WHERE {{ has_sentinel("stored", key) | indent(8) }}
) = 0
