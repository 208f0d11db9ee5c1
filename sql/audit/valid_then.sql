-- The versions that were valid at the given time.
SELECT stored.*
FROM target AS stored
CROSS JOIN run
WHERE stored._valid_from <= run.as_of
    AND (stored._valid_to IS NULL OR run.as_of < stored._valid_to)
