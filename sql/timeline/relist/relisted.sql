-- The new list of timestamps, with their positions.
SELECT _at, CAST(row_number() OVER (ORDER BY _at) AS BIGINT) AS _position
FROM (SELECT unnest(new_timestamps) AS _at FROM run) AS listed
