-- Whether most keys have a value in this column that no other key has. A group by it is then one person, and no aggregate.
SELECT 2 * count(*) FILTER (WHERE _owners = 1) > sum(_owners) AS is_own
FROM (
    SELECT count(*) AS _owners
    FROM (
        SELECT DISTINCT stored.{{ column }} AS _value{% for c in key %}, stored.{{ c }} AS _key_{{ loop.index }}{% endfor +%}
        FROM target AS stored
        WHERE stored.{{ column }} IS NOT NULL
    ) AS pairs
    GROUP BY _value
) AS shared
