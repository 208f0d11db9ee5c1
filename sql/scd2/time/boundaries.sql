-- The boundary of each changed key: the latest time at which one of its stored versions begins or ends.
{% if time and reaches_back %}
-- A first version has reached back, so the time that the source gave it counts too.
{% endif %}
SELECT
    {{ listed("stored", key) }},
{% if time and reaches_back %}
    max(greatest(
        stored._valid_from,
        stored._valid_to,
        CASE WHEN stored._valid_from <= run.first_valid_from THEN {{ instant("stored", time) }} END
    )) AS _boundary
{% else %}
    max(coalesce(stored._valid_to, stored._valid_from)) AS _boundary
{% endif %}
FROM target AS stored
{% if time and reaches_back %}
CROSS JOIN run
{% endif %}
WHERE EXISTS (SELECT 1 FROM changes WHERE {{ same("changes", "stored", key) | indent(4) }})
GROUP BY {{ listed("stored", key) }}
