-- The stored keys that are a given one but for letter case, spaces or leading zeros.
SELECT DISTINCT {% for c in key %}stored.{{ c }} AS key_{{ loop.index }}{{ ", " if not loop.last }}{% endfor +%}
FROM target AS stored
JOIN erased
{% for c in key %}
    {{ "ON" if loop.first else "AND" }} ({{ loosely("CAST(erased.key_" ~ loop.index ~ " AS VARCHAR)") }} IS NOT DISTINCT FROM {{ loosely("CAST(stored." ~ c ~ " AS VARCHAR)") }})
{% endfor %}
ORDER BY 1
