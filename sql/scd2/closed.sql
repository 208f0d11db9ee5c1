-- Each of them ends at the {{ "time of its change" if time else "run time" }}. It is stamped, and its values stay.
SELECT stored.* EXCLUDE (_row_id) REPLACE (
    run.started_at AS _updated_at,
{% if deletions %}
    changes._outcome IN ('{{ deletions | join("', '") }}') AS _is_deleted,
{% endif %}
    run.execution_id AS _execution_id,
    run.source_system AS _source_system,
    {{ "changes._changed_at" if time else "run.run_time" }} AS _valid_to,
    FALSE AS _is_current
)
FROM removed AS stored
{% if time or deletions or "refresh" in outcomes %}
JOIN {{ "dated AS changes" if time else "changes" }} ON changes._row_id = stored._row_id
{% endif %}
CROSS JOIN run
{% if "refresh" in outcomes %}
WHERE changes._outcome <> 'refresh'
{% endif %}
