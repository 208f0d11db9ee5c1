-- Each version beside the one that it took over from, and once more if its key was deleted after it.
WITH versions AS (
    SELECT stored.*
    FROM target AS stored
{% if unknown_member %}
    CROSS JOIN run
{% endif %}
{% if has_events %}
    WHERE {{ was_valid("stored") }}
{% else %}
    -- A version that a later run closed at its own start was current until then. A late row never was.
    WHERE ({{ was_valid("stored") }} OR stored._updated_at > stored._inserted_at)
{% endif %}
{% if unknown_member %}
        AND NOT ({{ has_sentinel("stored", key) | indent(12) }})
{% endif %}
),
paired AS (
    SELECT
        (lag(versions._is_deleted) OVER in_order) IS FALSE AS _takes_over,
{% for c in columns %}
        lag(versions.{{ c }}) OVER in_order AS old_{{ loop.index }},
        versions.{{ c }} AS new_{{ loop.index }},
{% endfor %}
        versions._valid_from,
        versions._inserted_at
    FROM versions
    WINDOW in_order AS (
        PARTITION BY {{ listed("versions", key) }}
        ORDER BY {{ "" if has_events else "versions._inserted_at, " }}versions._valid_from
    )
)
SELECT
    CASE WHEN _takes_over THEN 'updated' ELSE 'inserted' END AS change,
{% for c in columns %}
    CASE WHEN _takes_over THEN old_{{ loop.index }} END AS old_{{ loop.index }},
    new_{{ loop.index }},
{% endfor %}
    _valid_from AS changed_at,
    {{ execution_id_at("_inserted_at") | indent(4) }} AS _execution_id
FROM paired
UNION ALL
SELECT
    'deleted' AS change,
{% for c in columns %}
    versions.{{ c }} AS old_{{ loop.index }},
    NULL AS new_{{ loop.index }},
{% endfor %}
    versions._valid_to AS changed_at,
{% if has_events %}
    coalesce({{ execution_id_at("deletes._delivered_at") | indent(8) }}, versions._execution_id) AS _execution_id
FROM versions
LEFT JOIN (
    SELECT {{ listed("stored", key) }}, stored._valid_from, max(stored._inserted_at) AS _delivered_at
    FROM target AS stored
    WHERE {{ is_delete_event("stored") }}
    GROUP BY {{ listed("stored", key) }}, stored._valid_from
) AS deletes
    ON {{ same("deletes", "versions", key) | indent(4) }}
    AND deletes._valid_from = versions._valid_to
{% else %}
    versions._execution_id
FROM versions
{% endif %}
WHERE versions._is_deleted
