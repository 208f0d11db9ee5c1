-- Each row that occurs more or less often in `new_rows` than in `old_rows`, once for each copy that came or went.
SELECT
    CASE WHEN _gain > 0 THEN 'inserted' ELSE 'deleted' END AS _change,
{% for c in columns %}
    {{ c }} AS _old_{{ loop.index }},
    {{ c }} AS _new_{{ loop.index }},
{% endfor %}
    unnest(range(abs(_gain))) AS _copy
FROM (
    SELECT {% for c in columns %}{{ c }}, {% endfor %}CAST(sum(_count) AS BIGINT) AS _gain
    FROM (
        SELECT {% for c in columns %}{{ c }}, {% endfor %}1 AS _count FROM new_rows
        UNION ALL
        SELECT {% for c in columns %}{{ c }}, {% endfor %}-1 AS _count FROM old_rows
    ) AS both_sides
{% if columns %}
    GROUP BY {{ columns | join(", ") }}
{% endif %}
) AS balance
WHERE _gain <> 0
ORDER BY _change
