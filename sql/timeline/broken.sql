{% set listed %}{% for c in columns %}{{ c }}, {% endfor %}_count{% endset %}
-- The stretches of the rows with gaps. Pieces that touch have missed the same number of snapshots before them.
SELECT {{ listed }}, min(_first) AS _start, max(_last) AS _end
FROM (
    SELECT
        *,
        _last - sum(_last - _first + 1) OVER (PARTITION BY _row ORDER BY _first ROWS UNBOUNDED PRECEDING) AS _missed
    FROM (
        SELECT {{ listed }}, _row, unnest(array_sort(_firsts)) AS _first, unnest(array_sort(_lasts)) AS _last
        FROM (SELECT *, row_number() OVER () AS _row FROM grouped WHERE _has_gaps) AS gapped
    ) AS apart
) AS measured
GROUP BY {{ listed }}, _missed
