-- The stored events of those keys, by their ids. No other stored row can change.
SELECT stored._row_id
FROM target AS stored
WHERE EXISTS (SELECT 1 FROM touched WHERE {{ same("touched", "stored", key) | indent(4) }})
