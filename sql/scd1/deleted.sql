-- A delete row marks the stored row as deleted and stamps it. {{ "It takes the delete row's sequence." if sequence else "Its values stay." }}
SELECT
{% for c in stored_columns %}
    {{ "changes" if c in sequence else "stored" }}.{{ c }},
{% endfor %}
    stored._inserted_at,
    run.started_at AS _updated_at,
    TRUE AS _is_deleted,
    run.execution_id AS _execution_id,
    run.source_system AS _source_system
FROM replaced AS stored
JOIN changes
    ON {{ same("changes", "stored", key) | indent(4) }}
CROSS JOIN run
WHERE changes._outcome = 'delete'
