-- A guard, for --rekey. The versions that begin or end after the run time, from which validity is to come again.
SELECT {{ listed("stored", key) }}, stored._valid_from, stored._valid_to
FROM target AS stored
CROSS JOIN run
WHERE coalesce(stored._valid_to, stored._valid_from) > run.run_time
