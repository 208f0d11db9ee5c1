-- Each version that was valid, with a number that it shares with those that it continues.
SELECT
    {{ listed("stored", ["_row_id"] + key + surrogate_key + ["_inserted_at", "_valid_from"]) }},
    count(CASE WHEN continuing._row_id IS NULL THEN 1 END) OVER (
        PARTITION BY {{ listed("stored", key) }}
        ORDER BY stored._valid_from
    ) AS _stretch
FROM target AS stored
LEFT JOIN continuing ON continuing._row_id = stored._row_id
WHERE {{ was_valid("stored") }}
