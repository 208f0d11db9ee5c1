-- The stored keys that are most like the wanted one: numbers by their distance, and other values by their spelling.
SELECT {{ listed("stored", key) }}
FROM target AS stored
CROSS JOIN wanted
ORDER BY
{% for c in key %}
{% if c in numbers %}
    {{ "+ " if not loop.first }}abs(CAST(stored.{{ c }} AS DOUBLE) - CAST(wanted.key_{{ loop.index }} AS DOUBLE))
{% else %}
    {{ "+ " if not loop.first }}levenshtein(lower(CAST(stored.{{ c }} AS VARCHAR)), lower(CAST(wanted.key_{{ loop.index }} AS VARCHAR)))
{% endif %}
{% endfor %}
    NULLS LAST, {{ listed("stored", key) }}
LIMIT 50
