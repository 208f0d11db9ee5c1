-- The stored stretches that border on a timestamp which leaves the list. Only these can come to touch.
SELECT *
FROM extents
WHERE EXISTS (
    SELECT 1
    FROM (
        SELECT count(earlier._at) AS _position
        FROM known
        LEFT JOIN timestamps AS earlier ON earlier._at < known._at
        WHERE NOT EXISTS (SELECT 1 FROM timestamps WHERE timestamps._at = known._at)
        GROUP BY known._at
    ) AS dropped_after
    WHERE dropped_after._position IN (extents._first - 1, extents._last)
)
