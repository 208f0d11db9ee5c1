-- What the run reports.
SELECT count(*) FILTER (WHERE _is_last) AS updated, count(*) FILTER (WHERE NOT _is_last) AS deleted
FROM members
