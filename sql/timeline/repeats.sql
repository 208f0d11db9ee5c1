-- The delivered snapshots that the timeline has already.
SELECT _at
FROM arrived
WHERE EXISTS (SELECT 1 FROM known WHERE known._at = arrived._at)
