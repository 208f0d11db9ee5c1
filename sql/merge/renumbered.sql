-- The new rows with their surrogate keys. A row keeps the one that it had before the redo.
-- The others are numbered on from the highest ever given, in {{ "the order of key and time" if is_feed else "key order" }}.
SELECT
    coalesce(former_keys._former_key, run.last_surrogate + CAST(row_number() OVER (
        PARTITION BY former_keys._former_key IS NULL
        ORDER BY {% for c in numbered_by %}fresh.{{ c }} NULLS FIRST{{ ", " if not loop.last }}{% endfor +%}
    ) AS BIGINT)) AS {{ surrogate_key }},
    fresh.*
FROM {{ all_of(new_rows) }} AS fresh
LEFT JOIN former_keys ON {{ same("fresh", "former_keys", key + (["_valid_from"] if keeps_versions else []) + within_instant) | indent(4) }}
{% if "originals" in new_rows %}
    AND NOT {{ is_original("fresh") }}
{% endif %}
CROSS JOIN run
