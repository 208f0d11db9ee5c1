-- The ignored values of each version's last repeat.
SELECT {{ listed("winners", key + shown) }}, repeats._began AS _valid_from
FROM (
    SELECT {{ key | join(", ") }}, _began, max(_valid_from) AS _valid_from
    FROM (
        SELECT
            {{ event | join(", ") }}, _is_repeat,
            max(CASE WHEN NOT _is_repeat THEN _valid_from END) OVER (
                PARTITION BY {{ key | join(", ") }} ORDER BY _valid_from ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
            ) AS _began
        FROM validity
    ) AS placed
    WHERE _is_repeat
    GROUP BY {{ key | join(", ") }}, _began
) AS repeats
JOIN winners ON {{ same("winners", "repeats", event) | indent(4) }}
