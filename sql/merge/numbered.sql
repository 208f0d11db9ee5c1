-- The new rows with their surrogate keys: on from the highest ever given, in {{ "the order of key and time" if is_feed else "key order" }}.
SELECT
    run.last_surrogate + CAST(row_number() OVER (
        ORDER BY {% for c in numbered_by %}fresh.{{ c }} NULLS FIRST{{ ", " if not loop.last }}{% endfor +%}
    ) AS BIGINT) AS {{ surrogate_key }},
    fresh.*
FROM {{ all_of(new_rows) }} AS fresh
CROSS JOIN run
