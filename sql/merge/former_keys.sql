-- The surrogate keys that the changed keys had before the redo, and that no stored row has.
{% if keeps_versions %}
-- Of the versions that began at one time, one that was valid comes before one that never was.
{% endif %}
SELECT {{ listed("stored", key) }}, {{ "stored._valid_from, " if keeps_versions }}stored.{{ surrogate_key }} AS _former_key
FROM former AS stored
WHERE stored._fits
    AND EXISTS (SELECT 1 FROM changes WHERE {{ same("changes", "stored", key) | indent(8) }})
    AND NOT EXISTS (SELECT 1 FROM target WHERE target.{{ surrogate_key }} = stored.{{ surrogate_key }})
{% if keeps_versions %}
QUALIFY row_number() OVER (
    PARTITION BY {{ listed("stored", key) }}, stored._valid_from
    ORDER BY (stored._valid_to IS NOT DISTINCT FROM stored._valid_from), stored.{{ surrogate_key }}
) = 1
{% endif %}
