-- The rows of `former`, the table before a redo, a restore or --init, that `target` no longer has.
-- A version that was current then may have ended since, and a stretch may have grown.
SELECT stored.*
FROM former AS stored
{% if is_comparable %}
WHERE NOT EXISTS (
    SELECT 1 FROM target AS delivered
    WHERE
{% for c in alike %}
        (delivered.{{ c }} IS NOT DISTINCT FROM stored.{{ c }}) AND
{% endfor %}
{% for c in retyped %}
        (CAST(delivered.{{ c }} AS VARCHAR) IS NOT DISTINCT FROM CAST(stored.{{ c }} AS VARCHAR)) AND
{% endfor %}
{% for c in dropped %}
        stored.{{ c }} IS NULL AND
{% endfor %}
{% if stretch %}
        delivered.{{ stretch[0] }} <= stored.{{ stretch[0] }} AND delivered.{{ stretch[1] }} >= stored.{{ stretch[1] }}
{% else %}
        (stored._valid_to IS NULL OR (delivered._valid_to = stored._valid_to AND delivered._is_deleted = stored._is_deleted))
{% endif %}
)
{% endif %}
