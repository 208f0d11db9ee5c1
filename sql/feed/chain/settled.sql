-- Each event with its validity. One that does not hold was never valid.
SELECT
    known.*,
    CASE WHEN known._holds THEN validity._valid_to ELSE known._valid_from END AS _valid_to,
    CASE WHEN known._holds THEN validity._is_deleted ELSE known._is_delete END AS _is_deleted,
    validity._follows_version{{ ",\n    validity._is_repeat" if has_repeats }}
FROM known
JOIN validity ON {{ same("validity", "known", event) | indent(4) }}
