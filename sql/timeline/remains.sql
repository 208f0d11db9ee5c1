-- What is left of those extents when the added snapshots are cut out of them.
-- If position 3 is added, the extent 1 to 5 leaves 1 to 2 and 4 to 5, and the extent 1 to 2 stays whole.
WITH older AS (  -- The snapshots that this run does not add.
    SELECT _position, _position - CAST(row_number() OVER (ORDER BY _position) AS BIGINT) AS _added_before
    FROM timestamps
    WHERE NOT _is_added
), spans AS (  -- Each unbroken series of those.
    SELECT min(_position) AS _first, max(_position) AS _last
    FROM older
    GROUP BY _added_before
)
SELECT
    leaving.{{ from }},
    leaving.{{ to }},
    greatest(leaving._first, spans._first) AS _first,
    least(leaving._last, spans._last) AS _last
FROM spans
JOIN leaving ON spans._first <= leaving._last AND leaving._first <= spans._last
