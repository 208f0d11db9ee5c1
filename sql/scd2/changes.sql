-- What happens to each key. The first WHEN that fits decides, and unchanged keys are left out.
SELECT *
FROM (
    SELECT
        {{ batch_with_either_key(key) if "missing" in outcomes else "batch.*" }},
        stored._row_id,
        CASE
{% if scope %}
            WHEN {{ keyless("batch", key) }} AND scopes._is_delivered IS NULL THEN 'unchanged'  -- The extract has no row of this key's scope, and so says nothing of it.
{% endif %}
{% if "missing" in outcomes %}
            WHEN {{ keyless("batch", key) }} THEN 'missing'  -- The key is active, and the snapshot lacks it.
{% endif %}
{% if "truncated" in outcomes %}
            WHEN {{ keyless("batch", key) }} THEN 'unchanged'  -- The row is a truncate.
            WHEN batch._is_swept AND stored._is_current{% if order %} AND ({{ higher("stored", "batch", order) | indent(16) }}) IS NOT TRUE{% endif %} THEN 'truncated'  -- A truncate comes after the key's last row.
            WHEN batch._is_swept THEN 'unchanged'  -- A truncate finds nothing of this key to delete.
{% endif %}
{% if "late" in outcomes %}
            WHEN late._is_late{{ " OR outdated._is_outdated" if remembers }} THEN 'late'  -- The table knows a higher sequence for the key.
{% endif %}
{% if "delete" in outcomes %}
            WHEN batch._is_delete AND stored._is_current IS NULL THEN 'unchanged'  -- A delete row meets no current version.
            WHEN batch._is_delete THEN 'delete'  -- A delete row meets an active key.
{% endif %}
            WHEN stored._is_current IS NULL THEN 'insert'  -- The key has no current version.
{% if "update" in outcomes %}
            WHEN {{ differs("batch", "stored", tracked) | indent(16) }}
                THEN 'update'  -- A tracked column differs.
{% endif %}
{% if "refresh" in outcomes %}
            WHEN {{ differs("batch", "stored", ignored) | indent(16) }}
                THEN 'refresh'  -- Only an ignored column differs.
{% endif %}
            ELSE 'unchanged'  -- No column differs.
        END AS _outcome
    FROM batch
    {{ "FULL" if "missing" in outcomes else "LEFT" }} JOIN {{ "questioned" if questions_some_keys else "active" }} AS stored ON {{ same("batch", "stored", key) | indent(8) }}
{% if remembers %}
    LEFT JOIN outdated ON {{ same("batch", "outdated", key) | indent(8) }}
{% endif %}
{% if scope %}
    LEFT JOIN scopes ON {{ same("scopes", "stored", scope) | indent(8) }}
{% endif %}
{% if "late" in outcomes %}
    LEFT JOIN late ON {{ same("batch", "late", key) | indent(8) }}
{% endif %}
) AS compared
WHERE _outcome <> 'unchanged'
