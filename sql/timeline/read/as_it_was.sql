-- The timeline up to a snapshot: the stretches that had begun by then, cut off there.
SELECT stored.* REPLACE (least(stored.{{ to }}, run.last_snapshot) AS {{ to }})
FROM target AS stored
CROSS JOIN run
WHERE stored.{{ from }} <= run.last_snapshot
