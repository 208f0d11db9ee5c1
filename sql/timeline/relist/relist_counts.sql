-- What the run reports: how many stretches were joined to another.
SELECT (SELECT count(*) FROM replaced) - (SELECT count(*) FROM stretches) AS deleted
