-- Those that win only because they are delivered later. A dated file that comes late may have none.
SELECT {{ listed("delivered", event) }}
FROM accepted AS delivered
WHERE EXISTS (
    SELECT 1 FROM rivals AS stored
    WHERE {{ same("stored", "delivered", event) | indent(8) }}
{% if sequence %}
        AND ({{ higher("delivered", "stored", order) | indent(12) }}) IS NOT TRUE
{% endif %}
)
