-- A row for each column that differs in a row of `compared`, with both values as text.
-- A change in which no column differs, as in a table that has only its key, has one row without a column.
SELECT
{% for c in key %}
    coalesce(new_{{ c.number }}, old_{{ c.number }}) AS {{ c.name }},
{% endfor %}
    change,
    column_name,
{% for side in ["old", "new"] %}
    CASE number
        WHEN 0 THEN CAST(NULL AS VARCHAR)
{% for c in values %}
        WHEN {{ c.number }} THEN pipetree_text({{ side }}_{{ c.number }})
{% endfor %}
    END AS {{ side }}_value,
{% endfor %}
    changed_at,
    _execution_id
FROM compared
CROSS JOIN (
    VALUES (0, CAST(NULL AS VARCHAR)){% for c in values %}, ({{ c.number }}, {{ c.name }}){% endfor +%}
) AS columns (number, column_name)
WHERE CASE number
{% for c in values %}
    WHEN {{ c.number }} THEN (old_{{ c.number }} IS DISTINCT FROM new_{{ c.number }})
{% endfor %}
    WHEN 0 THEN CASE
{% for c in values %}
        WHEN (old_{{ c.number }} IS DISTINCT FROM new_{{ c.number }}) THEN FALSE
{% endfor %}
        WHEN TRUE THEN TRUE
    END
END
