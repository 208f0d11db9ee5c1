-- Each distinct row once, with the list of its pieces. If those make one stretch, as they do for most rows, it is found here.
SELECT
{% if columns %}
    {{ columns | join(", ") }},
{% endif %}
    min(_count) = max(_count)  -- All pieces have the same count,
        AND array_length(array_distinct(array_agg(_first))) = count(*)  -- no two lie in the same snapshot,
        AND sum(_last - _first + 1) = max(_last) - min(_first) + 1  -- and they leave no gap.
        AS _is_one_stretch,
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
