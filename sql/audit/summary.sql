-- How many rows each kind of change has, and how often each column was updated, with its three commonest changes.
WITH pairs AS (
    SELECT column_name, coalesce(old_value, 'NULL') || ' → ' || coalesce(new_value, 'NULL') AS pair, count(*) AS times
    FROM column_changes
    WHERE change = 'updated' AND column_name IS NOT NULL
    GROUP BY column_name, old_value, new_value
),
ranked AS (
    SELECT *, row_number() OVER (PARTITION BY column_name ORDER BY times DESC, pair) AS place FROM pairs
),
commonest AS (
    SELECT column_name, string_agg(pair || ' (' || times || ')', ', ' ORDER BY place) AS commonest
    FROM ranked
    WHERE place <= 3
    GROUP BY column_name
)
SELECT change, CAST(NULL AS VARCHAR) AS column_name, count(*) AS "count", CAST(NULL AS VARCHAR) AS commonest
FROM compared
GROUP BY change
UNION ALL
SELECT 'updated' AS change, column_name, totals.times AS "count", commonest.commonest
FROM (SELECT column_name, sum(times) AS times FROM pairs GROUP BY column_name) AS totals
JOIN commonest USING (column_name)
ORDER BY change, "count" DESC, column_name NULLS FIRST
