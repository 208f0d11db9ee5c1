{% if last_only %}
-- The last snapshot at or before the given time. There is none before the first.
SELECT max(known._at) AS _at
{% else %}
-- The snapshots to give back. A bound that is NULL is open.
SELECT known._at
{% endif %}
FROM known
CROSS JOIN run
WHERE (run.from_time IS NULL OR known._at >= run.from_time)
    AND (run.to_time IS NULL OR known._at <= run.to_time)
