-- All other stored rows. They stay exactly as they are.
SELECT stored.*
FROM target AS stored
WHERE NOT EXISTS (
    SELECT 1 FROM leaving
    WHERE {{ same("leaving", "stored", identity) | indent(8) }}
{% if strategy == "scd2" %}
        AND stored._is_current
{% endif %}
)
