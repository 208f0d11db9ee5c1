-- The stretches as timeline rows. They take the place of `replaced`.
SELECT
    stretches.* EXCLUDE (_copies, _start, _end),
    starts._at AS {{ from }},
    ends._at AS {{ to }},
    stretches._copies AS {{ count }}
FROM stretches
JOIN timestamps AS starts ON starts._position = stretches._start
JOIN timestamps AS ends ON ends._position = stretches._end
