-- The times and flags of those events. A row whose `_valid_to` equals its `_valid_from` was never valid. If it is also marked
-- as deleted, it is a delete event.
SELECT
    {{ listed("stored", key + kept) }},
    stored._inserted_at, stored._updated_at, stored._is_deleted, stored._valid_from, stored._valid_to,
    {{ is_delete_event("stored") }} AS _is_delete
FROM related AS stored
{% if unknown_member %}
-- The unknown member is no event, and must not be taken for a truncate.
WHERE {{ is_no_keyless_member("stored", key) }}
{% endif %}
