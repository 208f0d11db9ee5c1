-- The versions that were valid at the given time, as they looked then: open, current and not deleted.
SELECT stored.* REPLACE (
    FALSE AS _is_deleted,
    NULL AS _valid_to,
    TRUE AS _is_current
)
FROM target AS stored
CROSS JOIN run
WHERE stored._valid_from <= run.as_of
    AND (stored._valid_to IS NULL OR run.as_of < stored._valid_to)
