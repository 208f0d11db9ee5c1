-- The versions that had begun by the given time, as they looked then. One that ended later is still open.
SELECT stored.* REPLACE (
    stored._is_deleted AND ((stored._valid_to <= run.as_of) IS TRUE) AS _is_deleted,
    CASE WHEN stored._valid_to <= run.as_of THEN stored._valid_to END AS _valid_to,
    (stored._valid_to <= run.as_of) IS NOT TRUE AS _is_current
)
FROM target AS stored
CROSS JOIN run
WHERE stored._valid_from <= run.as_of
