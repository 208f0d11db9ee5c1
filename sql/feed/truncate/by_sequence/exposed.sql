-- The events with values that a truncate may newly end: the delivered ones, and the stored ones if a truncate is delivered.
SELECT {{ listed("delivered", key_and_sequence) }}, {% for part in place %}delivered.{{ part.column }}, {% endfor %}TRUE AS _is_new
FROM {{ timed }} AS delivered
WHERE NOT delivered._is_delete
UNION ALL
SELECT {{ listed("stored", key_and_sequence) }}, {{ "NULL, " if place }}FALSE
FROM target AS stored
CROSS JOIN delivered_truncates
{% if unknown_member %}
CROSS JOIN run
{% endif %}
WHERE (NOT stored._is_deleted OR {{ was_valid("stored") }})
{% if unknown_member %}
    AND NOT ({{ has_sentinel("stored", key) | indent(8) }})
{% endif %}
