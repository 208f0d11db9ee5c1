-- Each with its place{{ " and the latest time before it" if pushes }}{{ ", and with the last value that an earlier one has given each carried column" if carried }}.
{% if carried %}
-- A delete gives NULL to all. `_was_null` is NULL if no earlier one has given any.
{% endif %}
SELECT
    *,
{% for c in carried %}
    last_value(
        CASE WHEN _is_delete THEN TRUE WHEN NOT {{ names(lacking, c) }} THEN {{ c.column }} IS NULL END IGNORE NULLS
    ) OVER earlier AS _was_null_{{ loop.index }},
    last_value({{ c.column }} IGNORE NULLS) OVER earlier AS _value_{{ loop.index }},
{% endfor %}
{% if pushes %}
    max(_valid_from) OVER earlier AS _time_before,
{% endif %}
    row_number() OVER earlier AS _place
FROM {{ members }}
WINDOW earlier AS (
    PARTITION BY {{ group | join(", ") }}
    ORDER BY {% for c in ordering %}{{ c if c is string else by_value("", c) }} NULLS FIRST{{ ", " if not loop.last }}{% endfor +%}
    ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
)
