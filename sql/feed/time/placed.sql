{% if deciding %}
-- The events, with those instants.
SELECT delivered.* REPLACE (coalesce(passes._instant, delivered._valid_from) AS _valid_from)
FROM timed AS delivered
LEFT JOIN passes ON {{ same("passes", "delivered", key + deciding) | indent(4) }}
    AND (passes._later IS NOT DISTINCT FROM delivered._valid_from)
{% else %}
-- The events. None is in that hour.
SELECT * FROM timed
{% endif %}
