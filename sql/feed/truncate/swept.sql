-- The key of each of those, with the time of the first truncate after the event.
SELECT DISTINCT {{ key | join(", ") }}, _swept_at
FROM (
    SELECT {{ listed("exposed", key) }}, min(truncates._valid_from) AS _swept_at
    FROM exposed
    JOIN truncates ON CASE
        WHEN truncates._valid_from <> exposed._valid_from THEN truncates._valid_from > exposed._valid_from
        WHEN NOT (exposed._is_new OR truncates._is_new) THEN FALSE  -- An earlier run has settled these two.
        ELSE {% if other_order %}({{ higher("exposed", "truncates", other_order) | indent(12) }}) IS NOT {% endif %}TRUE
    END
    GROUP BY {{ listed("exposed", key) }}, exposed._valid_from, exposed._is_new{% for part in other_order %}, exposed.{{ part.column }}{% endfor +%}
) AS ended
