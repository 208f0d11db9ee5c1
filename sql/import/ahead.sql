-- A guard. The versions that {{ "are deleted" if has_source_time else "begin or end" }} more than a day from now.
SELECT {{ listed("versions", key) }}, versions._valid_from, versions._valid_to
FROM versions
CROSS JOIN run
WHERE coalesce(versions._valid_to, versions._valid_from) > run.tomorrow{{ " AND versions._is_deleted" if has_source_time }}
