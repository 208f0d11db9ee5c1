-- Each stretch that the run writes, with whether it begins in an added snapshot, ends just before one, or has one within it.
WITH counted AS (
    SELECT *, sum(CAST(_is_added AS INTEGER)) OVER (ORDER BY _position) AS _added_so_far FROM timestamps
)
SELECT
    stretches.* EXCLUDE (_copies, _start, _end),
    starts._at AS _first_at,
    ends._at AS _last_at,
    stretches._copies,
    starts._is_added AS _begins,
    following_one._is_added IS TRUE AS _ends,
    ends._added_so_far > starts._added_so_far AS _goes_on
FROM stretches
JOIN counted AS starts ON starts._position = stretches._start
JOIN counted AS ends ON ends._position = stretches._end
LEFT JOIN timestamps AS following_one ON following_one._position = stretches._end + 1
