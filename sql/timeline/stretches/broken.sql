{% set values %}{% for c in columns %}{{ c }}, {% endfor %}{% endset %}
-- The stretches of the other rows. Copies in one snapshot are added up. Then the pieces of one count that touch are
-- those that have missed the same number of snapshots before them.
SELECT {{ values }}_copies, min(_first) AS _start, max(_last) AS _end
FROM (
    SELECT
        *,
        _last - sum(_last - _first + 1) OVER (PARTITION BY _row, _copies ORDER BY _first ROWS UNBOUNDED PRECEDING) AS _missed
    FROM (
        SELECT {{ values }}_row, _first, _last, CAST(sum(_count) AS BIGINT) AS _copies
        FROM (
            SELECT {{ values }}_row, unnest(_firsts) AS _first, unnest(_lasts) AS _last, unnest(_counts) AS _count
            FROM (SELECT *, row_number() OVER () AS _row FROM grouped WHERE NOT _is_plain) AS others
        ) AS apart
        GROUP BY {{ values }}_row, _first, _last
    ) AS counted
) AS measured
GROUP BY {{ values }}_copies, _missed
