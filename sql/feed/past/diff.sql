-- Each event that the run stored and did not count as unchanged, beside the event before it.
SELECT _change, {% for c in source_columns %}_old_{{ loop.index }}, _new_{{ loop.index }}, {% endfor %}_valid_from
FROM (
    SELECT
        {{ listed("stored", event) }},
        stored._inserted_at,
{% for c in source_columns %}
        lag(stored.{{ c }}) OVER by_time AS _old_{{ loop.index }},
        stored.{{ c }} AS _new_{{ loop.index }},
{% endfor %}
        CASE
            WHEN stored._valid_from <= latest._latest THEN 'late'
            WHEN stored._is_delete AND ((lag(stored._is_delete) OVER by_time) IS FALSE) THEN 'deleted'
            WHEN stored._is_delete THEN 'unchanged'
            WHEN (lag(stored._is_delete) OVER by_time) IS NOT FALSE THEN 'inserted'
{% if has_repeats %}
            WHEN TRUE
{% for c in compared %}
                AND (stored.{{ c }} IS NOT DISTINCT FROM (lag(stored.{{ c }}) OVER by_time))
{% endfor %}
                THEN 'unchanged'
{% endif %}
            ELSE 'updated'
        END AS _change
    FROM winners AS stored
    LEFT JOIN (
        SELECT {{ listed("known", key) }}, max(known._valid_from) AS _latest
        FROM known CROSS JOIN run
        WHERE known._inserted_at < run.started_at
        GROUP BY {{ listed("known", key) }}
    ) AS latest ON {{ same("latest", "stored", key) | indent(8) }}
    WINDOW by_time AS (PARTITION BY {{ listed("stored", key) }} ORDER BY stored._valid_from)
) AS listing
WHERE _inserted_at = (SELECT started_at FROM run) AND _change <> 'unchanged'
ORDER BY {% for c in event %}{{ c }} NULLS FIRST{{ ", " if not loop.last }}{% endfor +%}
