-- Every stored row of one key.
SELECT stored.*
FROM target AS stored
CROSS JOIN run
{% for c in key %}
{{ "WHERE" if loop.first else "    AND" }} (stored.{{ c }} IS NOT DISTINCT FROM run.key_{{ loop.index }})
{% endfor %}
