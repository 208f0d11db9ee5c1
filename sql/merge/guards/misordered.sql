-- A guard. This part of the sequence is text, and so goes by the alphabet. These values come in the wrong order that way.
SELECT _earlier, _later
FROM (
    SELECT lag(_later) OVER (ORDER BY _later) AS _earlier, _later
    FROM (SELECT {{ column }} AS _later FROM keyed UNION SELECT {{ column }} FROM target) AS all_values
    WHERE _later IS NOT NULL
) AS pairs
WHERE CASE
    WHEN TRY_CAST(_later AS DOUBLE) IS NOT NULL THEN TRY_CAST(_later AS DOUBLE) < TRY_CAST(_earlier AS DOUBLE)
    WHEN TRY_CAST(_later AS TIMESTAMPTZ) IS NOT NULL THEN TRY_CAST(_later AS TIMESTAMPTZ) < TRY_CAST(_earlier AS TIMESTAMPTZ)
    ELSE length(_later) < length(_earlier) AND regexp_replace(_later, '[0-9]', '', 'g') = regexp_replace(_earlier, '[0-9]', '', 'g')
END
