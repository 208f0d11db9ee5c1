-- The new rows with their surrogate keys: on from the highest ever given, in key order.
SELECT
    run.last_surrogate + CAST(row_number() OVER (
        ORDER BY {% for c in key %}fresh.{{ c }} NULLS FIRST{{ ", " if not loop.last }}{% endfor +%}
    ) AS BIGINT) AS {{ surrogate_key }},
    fresh.*
FROM ({% for part in fresh %}{{ " UNION ALL " if not loop.first }}SELECT * FROM {{ part }}{% endfor %}) AS fresh
CROSS JOIN run
