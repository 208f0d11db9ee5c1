-- The key of each of those, with the number of the first truncate after the event.
SELECT DISTINCT {{ key | join(", ") }}, _swept_by
FROM (
    SELECT {{ listed("exposed", key) }}, min(truncates._number) AS _swept_by
    FROM exposed
    JOIN truncates ON CASE
        WHEN exposed._is_new OR truncates._is_new THEN ({{ higher("exposed", "truncates", order + place) | indent(12) }}) IS NOT TRUE
        ELSE {{ higher("truncates", "exposed", order) | indent(12) }}
    END
    GROUP BY {{ listed("exposed", key_and_sequence) }}, exposed._is_new{% for part in place %}, exposed.{{ part.column }}{% endfor +%}
) AS ended
