-- What counts of those events. A delete event is stored as a deleted row that was never valid.
SELECT
    {{ listed("stored", key + kept) }},
    stored._inserted_at, stored._updated_at, stored._is_deleted, stored._valid_from, stored._valid_to,
    {{ is_delete_event("stored") }} AS _is_delete
FROM related AS stored
{% if unknown_member %}
-- The unknown member is no event, and must not be taken for a truncate.
WHERE {{ is_no_keyless_member("stored", key) }}
{% endif %}
