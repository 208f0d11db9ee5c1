-- A guard. The events whose position is after that of a much later event of their key, as when a database's log has started anew.
-- A snapshot read must not be after any later event, since a change may have begun before the snapshot and ended after it.
SELECT {{ columns | join(", ") }}
FROM positions AS stored
WHERE EXISTS (SELECT 1 FROM {{ candidates }} WHERE {{ same(candidates, "stored", key) | indent(4) }})
QUALIFY lag({{ event_time }}) OVER (
    PARTITION BY {{ key | join(", ") }}
    ORDER BY {% for part in order %}{{ by_value("", part) }} NULLS FIRST, {% endfor %}{{ event_time }} NULLS FIRST
) > CASE WHEN {{ op }} = 'r' THEN {{ event_time }} ELSE {{ event_time }} + INTERVAL '1 hour' END
{% if "truncated" in outcomes %}
UNION ALL
-- A truncate is an event of every key.
SELECT {{ listed("other", columns) }}
FROM (SELECT * FROM positions WHERE {{ keyless("positions", key) }}) AS truncates
JOIN positions AS other ON (truncates._is_new OR other._is_new) AND CASE
    WHEN {{ higher("truncates", "other", order) | indent(8) }} THEN other.{{ event_time }} > truncates.{{ event_time }} + INTERVAL '1 hour'
    ELSE truncates.{{ event_time }} > other.{{ event_time }} + INTERVAL '1 hour'
END
{% endif %}
