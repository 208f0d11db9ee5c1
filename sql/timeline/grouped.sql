-- Each row and count once, with its pieces. If they fill the whole way from the first to the last, it is one stretch.
SELECT
{% for c in columns %}
    {{ c }},
{% endfor %}
    _count,
    min(_first) AS _start,
    max(_last) AS _end,
    sum(_last - _first + 1) < max(_last) - min(_first) + 1 AS _has_gaps,
    array_agg(_first) AS _firsts,
    array_agg(_last) AS _lasts
FROM pieces
GROUP BY {% for c in columns %}{{ c }}, {% endfor %}_count
