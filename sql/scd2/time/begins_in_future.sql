-- A guard. The imported versions that begin ahead of the clock. Such a version would outlast all that really follow it.
SELECT {{ listed("versions", key) }}, versions._valid_from
FROM versions
CROSS JOIN run
WHERE versions._valid_from > run.latest_time
