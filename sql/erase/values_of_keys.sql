-- The values that the rows of the given keys have in one column.
SELECT DISTINCT stored.{{ asked[0] }} AS _value
FROM target AS stored
JOIN erased
{% for c in key %}
    {{ "ON" if loop.first else "AND" }} (erased.key_{{ loop.index }} IS NOT DISTINCT FROM stored.{{ c }})
{% endfor %}
ORDER BY 1
