-- Each row once, with its pieces. Most rows are one plain stretch: their pieces have one count, no two lie in the same
-- snapshot, and they fill the whole way from the first to the last.
SELECT
{% if columns %}
    {{ columns | join(", ") }},
{% endif %}
    min(_count) = max(_count)
        AND array_length(array_distinct(array_agg(_first))) = count(*)
        AND sum(_last - _first + 1) = max(_last) - min(_first) + 1 AS _is_plain,
    min(_count) AS _copies,
    min(_first) AS _start,
    max(_last) AS _end,
    array_agg(_first) AS _firsts,
    array_agg(_last) AS _lasts,
    array_agg(_count) AS _counts
FROM pieces
{% if columns %}
GROUP BY {{ columns | join(", ") }}
{% endif %}
