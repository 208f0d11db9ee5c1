-- The delivered events and the stored ones of their keys, each with the time that its row has.
-- A delete that `import` or --rekey has written has a version's values, which do not tell its time.
SELECT
    {{ listed("stored", key + other_sequence) }},
{% for part in place %}
    CAST(NULL AS BIGINT) AS {{ part.column }},
{% endfor %}
    {{ is_delete_event("stored") }} AS _is_delete,
    CASE
        WHEN {{ is_delete_event("stored") }} AND ({{ delete_when }}) IS NOT TRUE THEN stored._valid_from
        ELSE least({{ instant("stored", time) }}, stored._valid_from)
    END AS _own_time,
    stored._valid_from AS _stored_at
FROM target AS stored
WHERE EXISTS (SELECT 1 FROM {{ timed }} WHERE {{ same(timed, "stored", key) | indent(4) }})
UNION ALL
SELECT {{ listed("delivered", key + other_sequence) }}, {% for part in place %}delivered.{{ part.column }}, {% endfor %}delivered._is_delete, delivered._valid_from, NULL
FROM {{ timed }} AS delivered
