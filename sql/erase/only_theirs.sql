-- Whether the rows of the given keys have values in these columns that no other row has.
SELECT count(*) > 0 AS answer
FROM (
    SELECT count(*) AS _rows
    FROM target AS stored
    LEFT JOIN erased
{% for c in key %}
        {{ "ON" if loop.first else "AND" }} (erased.key_{{ loop.index }} IS NOT DISTINCT FROM stored.{{ c }})
{% endfor %}
    WHERE {% for c in asked %}stored.{{ c }} IS NOT NULL{{ " OR " if not loop.last }}{% endfor +%}
    GROUP BY {% for c in asked %}stored.{{ c }}{{ ", " if not loop.last }}{% endfor +%}
    HAVING count(erased.place) = count(*)
) AS theirs
