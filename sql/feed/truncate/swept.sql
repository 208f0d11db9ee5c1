-- The key of each of those, with the time of the first truncate after the event.
SELECT DISTINCT {{ key | join(", ") }}, _swept_at
FROM (
    SELECT {{ listed("exposed", key) }}, min(truncates._valid_from) AS _swept_at
    FROM exposed
    JOIN truncates ON truncates._valid_from >= exposed._valid_from
{% if other_order %}
        AND (truncates._valid_from > exposed._valid_from OR ({{ higher("exposed", "truncates", other_order) | indent(12) }}) IS NOT TRUE)
{% endif %}
    GROUP BY {{ listed("exposed", key) }}, exposed._valid_from{% for part in other_order %}, exposed.{{ part.column }}{% endfor +%}
) AS ended
