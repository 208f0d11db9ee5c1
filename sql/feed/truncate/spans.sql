-- Each delivered truncate, with the time of the one before it.
SELECT max(earlier._valid_from) AS _since, delivered._valid_from AS _until
FROM truncates AS delivered
LEFT JOIN truncates AS earlier ON earlier._valid_from < delivered._valid_from
WHERE delivered._is_new
GROUP BY delivered._valid_from
