-- A guard, as an empty extract has no scope and so misses no key. The number of active keys, if it is empty.
SELECT active_keys
FROM counts
WHERE batch_keys = 0 AND active_keys > 0
