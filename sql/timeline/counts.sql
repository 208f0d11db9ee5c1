-- What the run reports. It counts the written stretches: `inserted` are those that start in an added snapshot, `deleted`
-- those that end just before one, and `unchanged` those that do neither.
SELECT
    {{ row_counts(rows, filter, checks) | indent(4) }}
    count(*) FILTER (WHERE starts._is_added) AS inserted,
    count(*) FILTER (WHERE following_one._is_added) AS deleted,
    count(*) FILTER (WHERE NOT starts._is_added AND (following_one._is_added IS NOT TRUE)) AS unchanged
FROM stretches
JOIN timestamps AS starts ON starts._position = stretches._start
LEFT JOIN timestamps AS following_one ON following_one._position = stretches._end + 1
