-- The events that hold{{ " after this run" if arrivals }}, one for each key and time{{ ": the winners that keep their place, and the new events" if arrivals }}.
SELECT {{ (event + compared) | join(", ") }}, _is_delete, FALSE AS _is_new
FROM winners AS stored
{% for step in arrivals %}
{{ "WHERE" if loop.first else "    AND" }} NOT EXISTS (SELECT 1 FROM {{ step }} WHERE {{ same(step, "stored", event) | indent(4) }})
{% endfor %}
{% for step in arrivals %}
UNION ALL
SELECT {{ (event + compared) | join(", ") }}, {{ "TRUE AS " if step == "ends" }}_is_delete, TRUE AS _is_new
FROM {{ step }}
{% endfor %}
