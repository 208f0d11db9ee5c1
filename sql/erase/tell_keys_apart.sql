-- Whether most keys have values in these columns that no other key has. A group by them is then one person, and no aggregate.
SELECT 2 * count(*) FILTER (WHERE _owners = 1) > sum(_owners) AS answer
FROM (
    SELECT count(*) AS _owners
    FROM (
        SELECT DISTINCT {% for c in asked + key %}stored.{{ c }} AS _part_{{ loop.index }}{{ ", " if not loop.last }}{% endfor +%}
        FROM target AS stored
        WHERE {% for c in asked %}stored.{{ c }} IS NOT NULL{{ " OR " if not loop.last }}{% endfor +%}
    ) AS pairs
    GROUP BY {% for c in asked %}_part_{{ loop.index }}{{ ", " if not loop.last }}{% endfor +%}
) AS shared
