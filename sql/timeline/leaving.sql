-- The extents that an added snapshot lies in, just before or just after. Only their stretches can split or grow.
SELECT *
FROM extents
WHERE EXISTS (
    SELECT 1 FROM timestamps
    WHERE timestamps._is_added
        AND timestamps._position BETWEEN extents._first - 1 AND extents._last + 1
)
