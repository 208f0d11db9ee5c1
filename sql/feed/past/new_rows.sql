-- The events that have come since a run, without those that a later one of the same key and time has corrected.
-- Only a delete event is marked as deleted, and not the version that it ends.
SELECT stored.*{{ " EXCLUDE (_has_original)" if overwritten }} REPLACE ({{ is_delete_event("stored") }} AS _is_deleted)
FROM {{ "restored" if overwritten else "target" }} AS stored
CROSS JOIN run
WHERE (run.since IS NULL OR stored._inserted_at > run.since)
{% if stored_order %}
    AND NOT EXISTS (
        SELECT 1 FROM target AS later
        WHERE {{ same("later", "stored", event) | indent(12) }}
{% if unknown_member %}
            AND {{ is_no_keyless_member("stored", key) }}
{% endif %}
{% if overwritten %}
            AND NOT {{ is_original("later") }}
{% endif %}
            AND ({{ higher("later", "stored", stored_order) | indent(16) }})
    )
{% endif %}
QUALIFY row_number() OVER (
    PARTITION BY {{ listed("stored", event) }}{{ ", " ~ is_no_keyless_member("stored", key) if unknown_member }}
    ORDER BY {{ was_valid("stored") }} DESC, stored._updated_at DESC, stored._inserted_at DESC
) = 1
