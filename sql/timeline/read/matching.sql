-- The timeline rows{{ " that have the given values" if key }}.
SELECT stored.*
FROM target AS stored
{% if key %}
CROSS JOIN run
{% for c in key %}
{{ "WHERE" if loop.first else "    AND" }} (stored.{{ c }} IS NOT DISTINCT FROM run.key_{{ loop.index }})
{% endfor %}
{% endif %}
{% if ordered %}
ORDER BY stored.{{ from }}, stored.{{ to }}
{% endif %}
