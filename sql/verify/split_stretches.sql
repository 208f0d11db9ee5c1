-- Stretches are longest: two of the same row never overlap, and touch only if their counts differ.
SELECT *
FROM (
    SELECT
        stored.*,
        listed._next,
        lead(stored.{{ from }}) OVER in_order AS _next_from,
        lead(stored.{{ count }}) OVER in_order AS _next_count
    FROM target AS stored
    LEFT JOIN listed ON listed._at = stored.{{ to }}
    WINDOW in_order AS ({% if columns %}PARTITION BY {% for c in columns %}stored.{{ c }}{{ ", " if not loop.last }}{% endfor %} {% endif %}ORDER BY stored.{{ from }})
) AS ordered
WHERE _next_from <= {{ to }} OR (_next_from = _next AND _next_count = {{ count }})
