-- What happens to each key of the batch. The first WHEN that fits decides. Unchanged keys are left out.
-- `stored._is_deleted` is NULL if the table has no row for the key.
SELECT *
FROM (
    SELECT
        batch.*,
        CASE
{% if sequence %}
            WHEN {{ higher("stored", "batch", sequence) | indent(16) }}
                THEN 'late'
{% endif %}
{% if has_delete_rows %}
            WHEN batch._is_delete AND stored._is_deleted IS NULL THEN 'unchanged'
            WHEN batch._is_delete AND stored._is_deleted THEN {{ "'purge'" if hard_deletes else "'unchanged'" }}
            WHEN batch._is_delete THEN 'delete'
{% endif %}
            WHEN stored._is_deleted IS NULL THEN 'insert'
            WHEN stored._is_deleted THEN 'revive'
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
    LEFT JOIN target AS stored
        ON {{ same("batch", "stored", key) | indent(8) }}
) AS compared
WHERE _outcome <> 'unchanged'
