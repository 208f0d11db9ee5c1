-- The longest stretches of consecutive snapshots in which a row occurs with the same count.
SELECT * EXCLUDE (_is_plain, _firsts, _lasts, _counts)
FROM grouped
WHERE _is_plain
UNION ALL
SELECT * FROM broken
