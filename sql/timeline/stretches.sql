-- The longest stretches of consecutive snapshots in which a row occurs with the same count.
SELECT {% for c in columns %}{{ c }}, {% endfor %}_count, _start, _end
FROM grouped
WHERE NOT _has_gaps
UNION ALL
SELECT * FROM broken
