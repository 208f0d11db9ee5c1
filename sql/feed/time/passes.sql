-- Those and the stored events of such an hour, each with its instant.
-- In the order of its sequence, {{ "the feed" if "truncated" in outcomes else "a key" }} is in the first pass of the hour until its time goes back,
-- or until an event that is stored as one of the second pass.
{% set by_key = "truncated" not in outcomes %}
SELECT
    *,
    CASE WHEN max(_goes_back) OVER by_sequence = 1 THEN _later ELSE _later - INTERVAL '1 hour' END AS _instant
FROM (
    SELECT *, CASE WHEN _later < lag(_later) OVER by_sequence OR _stored_at = _later THEN 1 ELSE 0 END AS _goes_back
    FROM (
        SELECT {{ (key + deciding) | join(", ") }}, _later, max(_stored_at) AS _stored_at
        FROM (
            SELECT {{ listed("stored", key + deciding) }}, {{ instant("stored", time) }} AS _later, stored._valid_from AS _stored_at
            FROM target AS stored
            WHERE {{ comes_twice("stored", time) }}
                AND stored._valid_from BETWEEN {{ instant("stored", time) }} - INTERVAL '1 hour' AND {{ instant("stored", time) }}
                AND EXISTS (SELECT 1 FROM twice WHERE {% if by_key %}{{ same("twice", "stored", key) | indent(20) }}{% else %}date_trunc('month', twice._valid_from) = date_trunc('month', stored._valid_from){% endif %})
            UNION ALL
            SELECT {{ (key + deciding) | join(", ") }}, _valid_from, NULL FROM twice
        ) AS both_kinds
        GROUP BY {{ (key + deciding) | join(", ") }}, _later
    ) AS distinct_events
{% set by_sequence %}
by_sequence AS (
    PARTITION BY {{ key | join(", ") ~ ", " if by_key }}date_trunc('month', _later)
    ORDER BY {% for part in order if part.column in deciding %}{{ by_value("", part) }} NULLS FIRST, {% endfor %}_later
)
{% endset %}
    WINDOW {{ by_sequence | indent(4) }}
) AS compared
WINDOW {{ by_sequence | indent(0) }}
