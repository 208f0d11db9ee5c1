-- A guard. The number of quarantined rows, if their share is above the limit.
SELECT quarantined
FROM counts
WHERE CAST(quarantined AS DOUBLE) / nullif({{ "greatest(rows_read, active_keys)" if of_active_keys else "rows_read" }}, 0) > CAST({{ checks.max_quarantined_ratio }} AS DOUBLE)
