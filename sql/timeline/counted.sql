-- How often each row occurs in each added snapshot.
SELECT
{% for c in columns %}
    snapshots.{{ c }},
{% endfor %}
    timestamps._position,
    count(*) AS _count
FROM timestamps
JOIN snapshots ON snapshots._at = timestamps._at
WHERE timestamps._is_added
GROUP BY {% for c in columns %}snapshots.{{ c }}, {% endfor %}timestamps._position
