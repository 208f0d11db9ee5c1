-- The accepted events that replace a rival only because they are delivered later. It is a guard only for
-- a file whose date is before that of one which is loaded already.
SELECT {{ listed("delivered", event) }}
FROM accepted AS delivered
WHERE EXISTS (
    SELECT 1 FROM rivals AS stored
    WHERE {{ same("stored", "delivered", event) | indent(8) }}
{% if sequence %}
        AND ({{ higher("delivered", "stored", order) | indent(12) }}) IS NOT TRUE
{% endif %}
)
