-- The events with values that a truncate may newly end: the delivered ones, and the stored ones of those spans.
SELECT {{ listed("delivered", key + other_sequence) }}, {% for part in place %}delivered.{{ part.column }}, {% endfor %}delivered._valid_from, TRUE AS _is_new
FROM {{ timed }} AS delivered
WHERE NOT delivered._is_delete
UNION ALL
SELECT {{ listed("stored", key + other_sequence) }}, {{ "NULL, " if place }}stored._valid_from, FALSE
FROM target AS stored
JOIN spans ON stored._valid_from <= spans._until AND (stored._valid_from >= spans._since OR spans._since IS NULL)
{% if unknown_member %}
CROSS JOIN run
{% endif %}
WHERE (NOT stored._is_deleted OR {{ was_valid("stored") }})
{% if unknown_member %}
    -- No truncate ends the unknown member.
    AND NOT ({{ has_sentinel("stored", key) | indent(8) }})
{% endif %}
