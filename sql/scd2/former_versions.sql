-- The surrogate keys that the new rows had before the redo, and that no stored row has.
-- Of the versions that began at one time, one with the same values comes first, and then one that was valid.
{% set version = key + ["_valid_from"] + within_instant %}
SELECT {{ listed("stored", version) }}, stored.{{ surrogate_key }} AS _former_key
FROM former AS stored
JOIN {{ all_of(new_rows) }} AS fresh ON {{ same("fresh", "stored", version) | indent(4) }}
WHERE stored._fits AND NOT EXISTS (SELECT 1 FROM target WHERE target.{{ surrogate_key }} = stored.{{ surrogate_key }})
{% if truncate_when and unknown_member %}
    AND stored.{{ surrogate_key }} <> -1  -- A truncate may have the key and the time of the unknown member.
{% endif %}
QUALIFY row_number() OVER (
    PARTITION BY {{ listed("stored", version) }}
    ORDER BY
{% if former_values %}
        {{ differs("fresh", "stored", former_values) | indent(8) }},
{% endif %}
        {{ was_valid("stored") }} DESC,
        stored.{{ surrogate_key }}
) = 1
