-- With `delete_time: run`, a delete happens at the run time, and always after its row began.
-- It is left out if its key has been written again since.
SELECT delivered.* REPLACE (
    CASE
        WHEN postponed._instant IS NOT NULL THEN postponed._instant
        WHEN delivered._is_delete THEN greatest(run.run_time, delivered._valid_from + INTERVAL '1 microsecond')
        ELSE delivered._valid_from
    END AS _valid_from
)
FROM (
    SELECT * FROM {{ timed }} WHERE NOT _is_delete
    UNION ALL
    SELECT delivered.* FROM {{ timed }} AS delivered
    WHERE delivered._is_delete AND NOT EXISTS (
        SELECT 1 FROM own_times AS stored
        WHERE {{ same("stored", "delivered", key) | indent(12) }}
            AND NOT stored._is_delete
            AND (
                stored._own_time > delivered._valid_from
{% if other_order %}
                OR (stored._own_time = delivered._valid_from AND ({{ higher("stored", "delivered", other_order) | indent(20) }}))
{% endif %}
            )
    )
) AS delivered
LEFT JOIN postponed ON {{ same("postponed", "delivered", key + ["_is_delete"]) | indent(4) }}
    AND (postponed._own_time IS NOT DISTINCT FROM delivered._valid_from)
CROSS JOIN run
