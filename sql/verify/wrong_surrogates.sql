-- Each surrogate key is used once, and none is above the highest that the table remembers.
SELECT stored.{{ surrogate_key }}, count(*) AS _copies
FROM target AS stored
CROSS JOIN run
GROUP BY stored.{{ surrogate_key }}, run.last_surrogate
HAVING count(*) > 1 OR stored.{{ surrogate_key }} IS NULL OR stored.{{ surrogate_key }} > run.last_surrogate
