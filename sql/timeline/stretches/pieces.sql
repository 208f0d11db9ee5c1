-- A piece says that a row occurs `_count` times in each snapshot from `_first` to `_last`.
-- There is one for each part that is left of a stored stretch{{ "" if relisting else ", and one for each copy of a row in an added snapshot" }}.
SELECT stored.* EXCLUDE ({{ not_values | join(", ") }}), stored.{{ count }} AS _count, remains._first, remains._last
FROM {{ "leaving AS remains" if relisting else "remains" }}
JOIN replaced AS stored ON stored.{{ from }} = remains.{{ from }} AND stored.{{ to }} = remains.{{ to }}
{% if not relisting %}
UNION ALL
SELECT snapshots.* EXCLUDE (_at), 1 AS _count, timestamps._position AS _first, timestamps._position AS _last
FROM timestamps
JOIN snapshots ON snapshots._at = timestamps._at
WHERE timestamps._is_added
{% endif %}
