-- A guard. The versions that are still valid when the next one of their key begins.
SELECT *
FROM (
    SELECT
        {{ listed("stored", key) }},
        stored._valid_from,
        stored._valid_to,
        lead(stored._valid_from) OVER (
            PARTITION BY {{ listed("stored", key) }}
            ORDER BY stored._valid_from, stored._valid_to NULLS LAST
        ) AS _next_valid_from
    FROM {{ intervals }} AS stored
    WHERE {{ was_valid("stored") }}
) AS ordered
WHERE _next_valid_from IS NOT NULL AND (_valid_to IS NULL OR _next_valid_from < _valid_to)
