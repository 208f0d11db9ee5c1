-- A copy of each version that shows other values than its own for the first time. It was never valid, and is no event.
-- A late event may come between the version and its repeats, and then those values are needed again.
SELECT
{% for c in source_columns %}
    settled.{% for own in shown %}{% if own == c %}_own_{{ loop.index }} AS {% endif %}{% endfor %}{{ c }},
{% endfor %}
    '_as_delivered' AS _carried,
    coalesce(related._inserted_at, run.started_at) AS _inserted_at,
    run.started_at AS _updated_at,
    FALSE AS _is_deleted,
    run.execution_id AS _execution_id,
    run.source_system AS _source_system,
    settled._valid_from,
    settled._valid_from AS _valid_to,
    FALSE AS _is_current
FROM settled
LEFT JOIN related ON related._row_id = settled._stored_id
CROSS JOIN run
WHERE settled._is_overwritten AND settled._has_original IS NOT TRUE
