-- The events that make the table equal to the copy in `fetched`. A row that is as stored needs none.
SELECT {{ listed("delivered", source_columns) }}, delivered.{{ place[0].column }}
FROM fetched AS delivered
LEFT JOIN active AS stored ON {{ same("delivered", "stored", key) | indent(4) }}
WHERE stored._is_deleted IS NULL
{% if values %}
    OR {{ differs("delivered", "stored", values) | indent(4) }}
{% endif %}
UNION ALL
-- An active key that the copy lacks is deleted.
SELECT
{% for c in source_columns %}
    {{ "stored." ~ c if c in key else own_fields[c] | default("NULL") }} AS {{ c }},
{% endfor %}
    0 AS {{ place[0].column }}
FROM active AS stored
CROSS JOIN run
WHERE NOT EXISTS (
    SELECT 1 FROM {{ "(SELECT * FROM fetched WHERE " ~ own_filter ~ ") AS fetched" if own_filter else "fetched" }}
    WHERE {{ same("fetched", "stored", key) | indent(8) }}
)
{% if checks.has_unreadable %}
    AND NOT EXISTS (
        SELECT 1 FROM unreadable
{% for c in key %}
        {{ "WHERE" if loop.first else "    AND" }} (unreadable.key_{{ loop.index }} IS NOT DISTINCT FROM stored.{{ c }})
{% endfor %}
    )
{% endif %}
