-- The newest time in a column. One that lies ahead, as 9999-12-31 does, says nothing of when a row was written.
SELECT max(_time) AS newest
FROM (SELECT {{ instant("stored", time) }} AS _time FROM target AS stored) AS times
CROSS JOIN run
WHERE _time <= run.latest
