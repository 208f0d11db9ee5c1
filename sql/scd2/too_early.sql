-- A check. History only grows forward: a row here, a change at or before the last run time, fails the run.
SELECT run.run_time, run.last_run_time
FROM run
WHERE run.run_time <= run.last_run_time
    AND (SELECT count(*) FROM leaving){% for part in fresh %} + (SELECT count(*) FROM {{ part }}){% endfor %} > 0
