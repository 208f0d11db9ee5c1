-- Those events as they were delivered: without carried values, and at their own time.
-- A delete event is stored as a deleted row that was never valid.
SELECT
    stored.*{{ " EXCLUDE (_row_id)" if has_ids }} REPLACE (
{% for c in carried %}
        CASE WHEN NOT {{ names("stored._carried", c) }} THEN stored.{{ c.column }} END AS {{ c.column }},
{% endfor %}
        nullif(regexp_replace(stored._carried, '(^|, )_valid_from$', ''), '') AS _carried,
        {{ own_time("stored", time) | indent(8) }} AS _valid_from
    ),
{% if has_ids %}
    stored._row_id AS _stored_id,
{% endif %}
    {{ is_delete_event("stored") }} AS _is_delete,
    {{ was_valid("stored") }} AS _was_valid
FROM {{ "restored" if overwritten else "related" }} AS stored
{% if unknown_member %}
-- The unknown member is no event, and must not be taken for a truncate.
WHERE {{ is_no_keyless_member("stored", key) }}
{% endif %}
