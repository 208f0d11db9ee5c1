-- The values that the rows of the given keys have in some columns.
SELECT DISTINCT {% for c in asked %}stored.{{ c }} AS _value_{{ loop.index }}{{ ", " if not loop.last }}{% endfor +%}
FROM target AS stored
JOIN erased
{% for c in key %}
    {{ "ON" if loop.first else "AND" }} (erased.key_{{ loop.index }} IS NOT DISTINCT FROM stored.{{ c }})
{% endfor %}
ORDER BY 1
