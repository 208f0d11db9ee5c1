-- Rows that differ only in `ignore_columns` take those values. They are not stamped.
SELECT stored.* EXCLUDE (_row_id) REPLACE (
{% for c in ignored + (["_carried"] if is_marked else []) %}
    changes.{{ c }} AS {{ c }}{{ "," if not loop.last }}
{% endfor %}
)
FROM removed AS stored
JOIN changes ON changes._row_id = stored._row_id
WHERE changes._outcome = 'refresh'
