-- A new current version for each new or updated key.
SELECT
    changes.* EXCLUDE ({{ not_inserted | join(", ") }}),
    {{ new_stamp() | indent(4) }},
    {{ "changes._changed_at" if is_dated else "run.run_time" }} AS _valid_from,
    NULL AS _valid_to,
    TRUE AS _is_current
FROM {{ "dated AS changes" if is_dated else "changes" }}
CROSS JOIN run
WHERE changes._outcome IN ('insert', 'update')
