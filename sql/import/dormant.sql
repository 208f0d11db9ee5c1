-- A guard. The versions that were never valid and lie within another. As events they would end that one.
{% if has_repeats %}
-- One that stands alone and only repeats the other's tracked values would not.
{% endif %}
SELECT {{ listed("stored", key) }}, stored._valid_from, stored._valid_to
FROM (
    SELECT *, count(*) OVER (PARTITION BY {{ key | join(", ") }}, _valid_from) AS _rows
    FROM versions
    WHERE _valid_to = _valid_from
) AS stored
JOIN versions ON {{ same("versions", "stored", key) | indent(4) }}
WHERE versions._valid_from < stored._valid_from
    AND (versions._valid_to IS NULL OR stored._valid_from < versions._valid_to)
{% if has_repeats %}
    AND (
        stored._rows > 1
{% if compared %}
        OR {{ differs("versions", "stored", compared) | indent(8) }}
{% endif %}
    )
{% endif %}
