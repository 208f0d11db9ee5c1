-- The rows of `{{ rows }}` that have the key{{ ", and those that have none, as a truncate" if with_keyless }}.
SELECT stored.*
FROM {{ rows }} AS stored
CROSS JOIN wanted
{% for c in key %}
{{ "WHERE" if loop.first else "    AND" }} (stored.{{ c }} IS NOT DISTINCT FROM wanted.key_{{ loop.index }})
{% endfor %}
{% if with_keyless %}
    OR {{ keyless("stored", key) }}
{% endif %}
