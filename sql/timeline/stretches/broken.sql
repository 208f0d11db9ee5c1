{% set values %}{% for c in columns %}{{ c }}, {% endfor %}{% endset %}
-- The stretches of the other rows. The pieces 1 to 2, 3 and 5 of one count give the stretches 1 to 3 and 5.
WITH others AS (  -- Those rows, each with a number.
    SELECT *, row_number() OVER () AS _row FROM grouped WHERE NOT _is_one_stretch
), apart AS (  -- Their pieces, one by one again.
    SELECT {{ values }}_row, unnest(_firsts) AS _first, unnest(_lasts) AS _last, unnest(_counts) AS _count
    FROM others
), counted AS (  -- The copies of a row in one snapshot become one piece, with their number as its count.
    SELECT {{ values }}_row, _first, _last, CAST(sum(_count) AS BIGINT) AS _copies
    FROM apart
    GROUP BY {{ values }}_row, _first, _last
), measured AS (  -- How many snapshots before a piece lack the row with this count. It is equal for pieces that touch.
    SELECT
        *,
        _last - sum(_last - _first + 1) OVER (PARTITION BY _row, _copies ORDER BY _first ROWS UNBOUNDED PRECEDING) AS _missed
    FROM counted
)
SELECT {{ values }}_copies, min(_first) AS _start, max(_last) AS _end
FROM measured
GROUP BY {{ values }}_copies, _missed
