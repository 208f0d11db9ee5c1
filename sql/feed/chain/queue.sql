-- All events of those keys.
SELECT *, FALSE AS _is_new, FALSE AS _is_end
FROM stored_events
{% if has_ids %}
UNION ALL BY NAME
SELECT *, TRUE AS _is_new, FALSE AS _is_end
FROM accepted
{% endif %}
{% if is_rekeyed %}
UNION ALL BY NAME
SELECT * EXCLUDE (_carried), TRUE AS _is_delete, TRUE AS _is_new, TRUE AS _is_end
FROM endings
{% endif %}
