-- The events to store. The first WHEN that fits decides. An event that is stored takes the place of its rival.
SELECT delivered.*
FROM batch AS delivered
LEFT JOIN rivals AS stored ON {{ same("stored", "delivered", event) | indent(4) }}
WHERE CASE
    WHEN stored._valid_from IS NULL THEN TRUE  -- It has no rival.
{% if sequence %}
    WHEN {{ higher("stored", "delivered", order) | indent(8) }} THEN FALSE  -- Its rival has the higher sequence.
{% endif %}
    WHEN (delivered._is_delete IS DISTINCT FROM ({{ is_delete_event("stored") }})) THEN TRUE  -- Only one of the two is a delete.
{% if tracked %}
    WHEN {{ differs("delivered", "stored", tracked) | indent(8) }} THEN TRUE  -- A tracked value differs.
{% endif %}
    ELSE FALSE  -- It says the same as its rival.
END
