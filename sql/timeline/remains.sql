-- What is left of those stretches when the added snapshots are cut out of them.
-- A span is a run of snapshots with no added one among them.
SELECT
    leaving.{{ from }},
    leaving.{{ to }},
    greatest(leaving._first, spans._first) AS _first,
    least(leaving._last, spans._last) AS _last
FROM (
    SELECT min(_position) AS _first, max(_position) AS _last
    FROM (
        SELECT _position, _position - CAST(row_number() OVER (ORDER BY _position) AS BIGINT) AS _skipped
        FROM timestamps
        WHERE NOT _is_added
    ) AS untouched
    GROUP BY _skipped
) AS spans
JOIN leaving ON spans._first <= leaving._last AND leaving._first <= spans._last
