{% if replace %}
-- The repeated snapshots that come with other rows than before. They are replaced.
{% else %}
-- A guard. The repeated snapshots that come with other rows than before.
{% endif %}
-- A delivered row counts up and a stored one down, so a row that is equal on both sides sums to 0.
SELECT DISTINCT _at
FROM (
    SELECT snapshots.*, 1 AS _count
    FROM repeats
    JOIN snapshots ON snapshots._at = repeats._at
    UNION ALL
    SELECT stored.* EXCLUDE ({{ not_values | join(", ") }}), repeats._at, -stored.{{ count }} AS _count
    FROM repeats
    JOIN target AS stored ON repeats._at BETWEEN stored.{{ from }} AND stored.{{ to }}
) AS both_sides
GROUP BY {% for c in columns %}{{ c }}, {% endfor %}_at
HAVING sum(_count) <> 0
