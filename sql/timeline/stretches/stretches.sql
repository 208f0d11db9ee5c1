-- The longest stretches of consecutive snapshots in which a row occurs with the same count.
SELECT * EXCLUDE (_is_one_stretch, _firsts, _lasts, _counts)
FROM grouped
WHERE _is_one_stretch
UNION ALL
SELECT * FROM broken
