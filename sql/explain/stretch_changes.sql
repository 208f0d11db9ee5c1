-- Each stretch that the run writes, with whether it begins in an added snapshot, and whether it ends just before one.
SELECT
    stretches.* EXCLUDE (_copies, _start, _end),
    starts._at AS _first_at,
    ends._at AS _last_at,
    stretches._copies,
    starts._is_added AS _begins,
    following_one._is_added IS TRUE AS _ends
FROM stretches
JOIN timestamps AS starts ON starts._position = stretches._start
JOIN timestamps AS ends ON ends._position = stretches._end
LEFT JOIN timestamps AS following_one ON following_one._position = stretches._end + 1
