-- The table's own keys that have a row with one of the given keys, and another row without.
SELECT {% for c in asked %}stored.{{ c }} AS key_{{ loop.index }}{{ ", " if not loop.last }}{% endfor +%}
FROM target AS stored
LEFT JOIN erased
{% for c in key %}
    {{ "ON" if loop.first else "AND" }} (erased.key_{{ loop.index }} IS NOT DISTINCT FROM stored.{{ c }})
{% endfor %}
GROUP BY {% for c in asked %}stored.{{ c }}{{ ", " if not loop.last }}{% endfor +%}
HAVING count(erased.place) > 0 AND count(erased.place) < count(*)
ORDER BY 1
