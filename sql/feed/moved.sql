-- The stored events whose validity changes, because a new event comes next after them or takes their place.
-- One that has lost its place stays in the table, as a row that was never valid.
WITH compared AS (
    SELECT
        stored._row_id, stored._valid_to, stored._is_deleted,
        CASE WHEN validity._is_new THEN stored._valid_from ELSE validity._valid_to END AS _new_valid_to,
        CASE WHEN validity._is_new THEN stored._is_delete ELSE validity._is_deleted END AS _new_is_deleted
    FROM winners AS stored
    JOIN validity ON {{ same("validity", "stored", event) | indent(8) }}
)
SELECT *
FROM compared
WHERE (_new_valid_to IS DISTINCT FROM _valid_to) OR _new_is_deleted <> _is_deleted
