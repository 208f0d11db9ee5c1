-- The longest stretches of consecutive snapshots in which a row occurs with the same count.
SELECT {% for c in columns %}{{ c }}, {% endfor %}_copies, _start, _end
FROM grouped
WHERE _is_plain
UNION ALL
SELECT * FROM broken
