-- A guard. The events whose position is after that of a much later event of their key, as when a database's log has started anew.
-- A snapshot read must not be after any later event, since a change may have begun before the snapshot and ended after it.
SELECT {{ columns | join(", ") }}
FROM (
    SELECT {{ columns | join(", ") }} FROM {{ candidates }}
    UNION ALL
    SELECT {{ listed("stored", columns) }}
    FROM target AS stored
    WHERE {{ "NOT stored._is_deleted AND " if not keeps_versions }}EXISTS (SELECT 1 FROM {{ candidates }} WHERE {{ same(candidates, "stored", key) | indent(8) }})
) AS both_kinds
QUALIFY lag({{ event_time }}) OVER (
    PARTITION BY {{ key | join(", ") }}
    ORDER BY {% for part in order %}{{ by_value("", part) }} NULLS FIRST, {% endfor %}{{ event_time }} NULLS FIRST
) > CASE WHEN {{ op }} = 'r' THEN {{ event_time }} ELSE {{ event_time }} + INTERVAL '1 hour' END
