-- A version from a time when the table was loaded without a sequence takes that of the event before it, and so keeps its place.
{% set has_sequence %}({% for c in sequence %}{{ c }} IS NOT NULL{{ " OR " if not loop.last }}{% endfor %}){% endset %}
SELECT * EXCLUDE (_stretch) REPLACE (
{% for c in sequence %}
    max({{ c }}) OVER (PARTITION BY {{ key | join(", ") }}, _stretch) AS {{ c }}{{ "," if not loop.last }}
{% endfor %}
)
FROM (
    SELECT *, count(CASE WHEN {{ has_sequence }} THEN 1 END) OVER (
        PARTITION BY {{ key | join(", ") }}
        ORDER BY _valid_from, {% for c in order %}{{ by_value("", c) }} NULLS LAST{{ ", " if not loop.last }}{% endfor +%}
        ROWS UNBOUNDED PRECEDING
    ) AS _stretch
    FROM target
) AS numbered
