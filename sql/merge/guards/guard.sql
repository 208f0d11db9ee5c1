-- A guard. The missing keys, if their share is above the limit{{ " or the extract is empty" if refuses_empty and not scope }}.
SELECT {{ listed("changes", key) }}
FROM changes
CROSS JOIN counts
{% if refuses_empty and not scope %}
WHERE changes._outcome = 'missing' AND (counts.missing_ratio > counts.missing_limit OR {{ "counts.batch_keys = 0 AND counts.missing_ratio = 1" if questions_some_keys else "counts.batch_keys = 0" }})
{% else %}
WHERE changes._outcome = 'missing' AND counts.missing_ratio > counts.missing_limit
{% endif %}
