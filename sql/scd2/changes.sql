-- What happens to each key of the batch. The first WHEN that fits decides. Unchanged keys are left out.
-- `stored._is_current` is NULL if the key has no current version.
SELECT *
FROM (
    SELECT
        batch.*,
        CASE
{% if sequence %}
            WHEN late._is_late THEN 'late'
{% endif %}
{% if has_delete_rows %}
            WHEN batch._is_delete AND stored._is_current IS NULL THEN 'unchanged'
            WHEN batch._is_delete THEN 'delete'
{% endif %}
            WHEN stored._is_current IS NULL THEN 'insert'
{% if tracked %}
            WHEN {{ differs("batch", "stored", tracked) | indent(16) }}
                THEN 'update'
{% endif %}
{% if ignored %}
            WHEN {{ differs("batch", "stored", ignored) | indent(16) }}
                THEN 'refresh'
{% endif %}
            ELSE 'unchanged'
        END AS _outcome
    FROM batch
    LEFT JOIN active AS stored
        ON {{ same("batch", "stored", key) | indent(8) }}
{% if sequence %}
    LEFT JOIN late
        ON {{ same("batch", "late", key) | indent(8) }}
{% endif %}
) AS compared
WHERE _outcome <> 'unchanged'
