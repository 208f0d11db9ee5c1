-- The row of a deleted key is marked and stamped. Its values stay{{ ", but it takes a delete row's sequence" if "delete" in outcomes and sequence }}.
SELECT stored.* EXCLUDE (_row_id) REPLACE (
{% for c in sequence if "delete" in outcomes %}
{% if "missing" in outcomes %}
    CASE WHEN changes._outcome = 'delete' THEN changes.{{ c }} ELSE stored.{{ c }} END AS {{ c }},
{% else %}
    changes.{{ c }} AS {{ c }},
{% endif %}
{% endfor %}
    run.started_at AS _updated_at,
    TRUE AS _is_deleted,
    run.execution_id AS _execution_id,
    run.source_system AS _source_system
)
FROM removed AS stored
JOIN changes ON changes._row_id = stored._row_id
CROSS JOIN run
WHERE changes._outcome IN ('{{ deletions | join("', '") }}')
