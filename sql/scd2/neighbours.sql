-- Each late data row beside every stored version of its key, in the order of those versions.
SELECT
    changes.* EXCLUDE ({{ helper_columns | join(", ") }}),
    stored._valid_from,
    row_number() OVER (
        PARTITION BY {{ listed("stored", key) }}
        ORDER BY {% for part in order %}{{ by_value("stored.", part) }} NULLS FIRST, {% endfor %}stored._inserted_at, stored._valid_from
    ) AS _place,
    ({{ higher("stored", "changes", order) | indent(8) }}
    ) IS TRUE AS _is_later,
    NOT stored._is_deleted{% if tracked %} AND NOT (
        {{ differs("changes", "stored", tracked) | indent(8) }}
    ){% endif %} AS _is_same
FROM changes
JOIN target AS stored ON {{ same("changes", "stored", key) | indent(4) }}
WHERE changes._outcome = 'late'{{ " AND NOT changes._is_delete" if "delete" in outcomes }}
