-- An event with values is a repeat if the event before it has values too, and the same tracked ones. It opens no version.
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
