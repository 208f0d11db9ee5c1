-- The events to store. One that equals its rival{{ " or has a lower sequence" if sequence }} is left out. Any other takes its rival's place.
SELECT delivered.*
FROM batch AS delivered
WHERE NOT EXISTS (
    SELECT 1 FROM rivals AS stored
    WHERE {{ same("stored", "delivered", event) | indent(8) }}
        AND (
            NOT (
                (delivered._is_delete IS DISTINCT FROM ({{ is_delete_event("stored") }}))
{% if tracked %}
                OR {{ differs("delivered", "stored", tracked) | indent(16) }}
{% endif %}
            )
{% if sequence %}
            OR {{ higher("stored", "delivered", order) | indent(12) }}
{% endif %}
        )
)
