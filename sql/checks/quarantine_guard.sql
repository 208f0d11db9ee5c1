-- A guard. The number of quarantined rows, if their share is above the limit.
SELECT quarantined
FROM counts
WHERE CAST(quarantined AS DOUBLE) / nullif(rows_read, 0) > CAST({{ checks.max_quarantined_ratio }} AS DOUBLE)
