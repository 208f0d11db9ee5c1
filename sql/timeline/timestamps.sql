-- All snapshots after this run, numbered 1, 2, 3 by time. The steps below speak of these positions, so two snapshots
-- touch if none lies between them, however much time does.
-- `_is_added` marks the snapshots whose rows come from this run.
SELECT
    listed._at,
    CAST(row_number() OVER (ORDER BY listed._at) AS BIGINT) AS _position,
    known._at IS NULL{{ " OR conflicts._at IS NOT NULL" if replace }} AS _is_added
FROM (SELECT _at FROM known UNION SELECT _at FROM arrived) AS listed
LEFT JOIN known ON known._at = listed._at
{% if replace %}
LEFT JOIN conflicts ON conflicts._at = listed._at
{% endif %}
