-- A check against an export whose format has slipped. Unless the verdict is 'pass', nothing is written.
SELECT
    *,
    CASE
        WHEN CAST(updated_keys AS DOUBLE) / nullif(active_keys, 0) > max_ratio THEN 'too many changed'
        ELSE 'pass'
    END AS verdict
FROM (
    SELECT
        (SELECT count(*) FROM active) AS active_keys,
        (SELECT count(*) FROM changes WHERE _outcome = 'update') AS updated_keys,
        CAST({{ max_changed_ratio }} AS DOUBLE) AS max_ratio
) AS measured
