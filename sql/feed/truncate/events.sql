-- The delivered events, and a delete event for each swept key. That has the values of its truncate.
SELECT *, FALSE AS _is_swept
FROM {{ timed }}
UNION ALL BY NAME
SELECT
    {{ listed("swept", key) }},
    truncates.* EXCLUDE ({{ key | join(", ") ~ ", _number, " if by_sequence }}_is_new),
    TRUE AS _is_delete,
    TRUE AS _is_swept
FROM swept
JOIN truncates ON {{ "truncates._number = swept._swept_by" if by_sequence else "truncates._valid_from = swept._swept_at" }}
