-- Each key's events in the order of their times. An event with values is valid until the next event{{ " that is no repeat" if has_repeats }},
-- and is marked as deleted if that is a delete. A delete event {{ "or a repeat " if has_repeats }}was never valid: it ends when it begins.
SELECT
    *,
    CASE WHEN _is_delete{{ " OR _is_repeat" if has_repeats }} THEN _valid_from ELSE lead(_valid_from) OVER by_time END AS _valid_to,
    _is_delete OR ((lead(_is_delete) OVER by_time) IS TRUE) AS _is_deleted,
    (lag(_is_delete) OVER by_time) IS FALSE AS _follows_version  -- The event before it has values.
FROM {{ "marked" if has_repeats else "chain" }}
WINDOW by_time AS (PARTITION BY {{ key | join(", ") }}{{ ", _is_repeat" if has_repeats }} ORDER BY _valid_from)
