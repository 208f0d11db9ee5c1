-- Each takes those, and is stamped.
SELECT stored.* EXCLUDE (_row_id) REPLACE (
{% for c in carried | map(attribute="column") | reject("in", overwritten) | list + overwritten + (sequence if is_rekeyed and by_sequence else []) %}
    moved.{{ c }} AS {{ c }},
{% endfor %}
    moved._carried AS _carried,
    run.started_at AS _updated_at,
    moved._is_deleted AS _is_deleted,
    run.execution_id AS _execution_id,
    run.source_system AS _source_system,
    moved._valid_from AS _valid_from,
    moved._valid_to AS _valid_to,
    moved._valid_to IS NULL AS _is_current
)
FROM removed AS stored
JOIN moved ON moved._row_id = stored._row_id
CROSS JOIN run
