-- The stored events of those keys. No other stored row can change.
SELECT stored.*
FROM target AS stored
WHERE EXISTS (SELECT 1 FROM touched WHERE {{ same("touched", "stored", key) | indent(4) }})
