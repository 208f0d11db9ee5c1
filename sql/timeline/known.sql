-- The timestamps of the snapshots that the timeline has.
SELECT unnest(known_timestamps) AS _at
FROM run
