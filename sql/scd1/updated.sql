-- Changed and returning rows take the delivered values, and are stamped.
{% if absent %}
-- A column that the extract no longer has keeps its stored value.
{% endif %}
SELECT
{% if surrogate_key %}
    stored.{{ surrogate_key }},
{% endif %}
    changes.* EXCLUDE ({{ helper_columns | join(", ") }}){% if absent %} REPLACE ({% for c in absent %}stored.{{ c }} AS {{ c }}{{ ", " if not loop.last }}{% endfor %}){% endif %},
    stored._inserted_at,
    run.started_at AS _updated_at,
    FALSE AS _is_deleted,
    run.execution_id AS _execution_id,
    run.source_system AS _source_system
FROM removed AS stored
JOIN changes ON changes._row_id = stored._row_id
CROSS JOIN run
WHERE changes._outcome IN ('update', 'revive')
