-- What happens to each key. The first WHEN that fits decides, and unchanged keys are left out.
SELECT *
FROM (
    SELECT
        {{ batch_with_either_key(key) if "missing" in outcomes else "batch.*" }},
        stored._row_id,
        CASE
{% if "missing" in outcomes %}
{% if unknown_member %}
            WHEN {{ keyless("batch", key) }} AND {{ has_sentinel("stored", key) | indent(16) }} THEN 'unchanged'  -- It is the unknown member.
{% endif %}
{% if scope %}
            WHEN {{ keyless("batch", key) }} AND scopes._is_delivered IS NULL THEN 'unchanged'  -- The extract has no row of this key's scope, and so says nothing of it.
{% endif %}
            WHEN {{ keyless("batch", key) }} AND stored._is_deleted THEN 'unchanged'  -- The snapshot lacks a key that is deleted already.
            WHEN {{ keyless("batch", key) }} THEN 'missing'  -- The key is active, and the snapshot lacks it.
{% endif %}
{% if "truncated" in outcomes %}
            WHEN {{ keyless("batch", key) }} THEN 'unchanged'  -- The row is a truncate.
            WHEN batch._is_swept AND NOT stored._is_deleted{% if order %} AND ({{ higher("stored", "batch", order) | indent(16) }}) IS NOT TRUE{% endif %} THEN 'truncated'  -- A truncate comes after the key's last row.
            WHEN batch._is_swept THEN 'unchanged'  -- A truncate finds nothing of this key to delete.
{% endif %}
{% if "late" in outcomes %}
            WHEN {{ higher("stored", "batch", order) | indent(16) }}
{% if remembers %}
                OR outdated._is_outdated
{% endif %}
                THEN 'late'  -- The table knows a higher sequence for the key.
{% endif %}
{% if "delete" in outcomes %}
            WHEN batch._is_delete AND stored._is_deleted IS NULL THEN 'unchanged'  -- A delete row meets no stored row.
            WHEN batch._is_delete AND stored._is_deleted THEN {{ "'purge'" if "purge" in outcomes else "'unchanged'" }}  -- A delete row meets a key that is deleted already.
            WHEN batch._is_delete THEN 'delete'  -- A delete row meets an active key.
{% endif %}
            WHEN stored._is_deleted IS NULL THEN 'insert'  -- The table has no row for the key.
            WHEN stored._is_deleted THEN 'revive'  -- A deleted key is back.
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
    {{ "FULL" if "missing" in outcomes else "LEFT" }} JOIN {{ "questioned" if questions_some_keys else "target" }} AS stored ON {{ same("batch", "stored", key) | indent(8) }}
{% if remembers %}
    LEFT JOIN outdated ON {{ same("batch", "outdated", key) | indent(8) }}
{% endif %}
{% if scope %}
    LEFT JOIN scopes ON {{ same("scopes", "stored", scope) | indent(8) }}
{% endif %}
{% if unknown_member and "missing" in outcomes %}
    CROSS JOIN run
{% endif %}
) AS compared
WHERE _outcome <> 'unchanged'
