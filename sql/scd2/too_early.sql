-- A guard, as history only grows forward. The run time, if it is not after the last and a key changes.
SELECT run.run_time, run.last_run_time
FROM run
WHERE run.run_time <= run.last_run_time AND {% if "late" in outcomes %}(
    (SELECT count(*) FROM changes WHERE _outcome <> 'late') + (SELECT count(*) FROM backdated) > 0
){% else %}(SELECT count(*) FROM changes) > 0{% endif +%}
