-- The given keys that a stored row has.
SELECT DISTINCT erased.place
FROM target AS stored
JOIN erased
{% for c in key %}
    {{ "ON" if loop.first else "AND" }} (erased.key_{{ loop.index }} IS NOT DISTINCT FROM stored.{{ c }})
{% endfor %}
