-- A data event is a repeat if the event before it is a data event with the same tracked values. It opens no version.
SELECT
    {{ event | join(", ") }}, _is_delete, _is_new,
    NOT _is_delete
        AND ((lag(_is_delete) OVER by_time) IS FALSE)
{% for c in compared %}
        AND ({{ c }} IS NOT DISTINCT FROM (lag({{ c }}) OVER by_time))
{% endfor %}
        AS _is_repeat
FROM chain
WINDOW by_time AS (PARTITION BY {{ key | join(", ") }} ORDER BY _valid_from)
