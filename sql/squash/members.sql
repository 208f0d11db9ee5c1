-- The versions that are joined, each with what the first of its stretch has.
SELECT *
FROM (
    SELECT
        _row_id,
{% for c in surrogate_key %}
        {{ c }} AS _own_key,
        first_value({{ c }}) OVER stretch AS _first_key,
{% endfor %}
        first_value(_inserted_at) OVER stretch AS _first_inserted_at,
        first_value(_valid_from) OVER stretch AS _first_valid_from,
        _valid_from = max(_valid_from) OVER stretch AS _is_last,
        count(*) OVER stretch AS _versions
    FROM stretches
    WINDOW stretch AS (
        PARTITION BY {{ key | join(", ") }}, _stretch
        ORDER BY _valid_from
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
    )
) AS counted
WHERE _versions > 1
