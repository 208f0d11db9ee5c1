-- Each event with its carried values{{ ", and valid no earlier than the one before it" if by_sequence }}. Of those of one instant, the last holds.
SELECT *, (lead(_valid_from) OVER (PARTITION BY {{ key | join(", ") }} ORDER BY _place)) IS DISTINCT FROM _valid_from AS _holds
FROM (
    SELECT
        {{ filled_in(source_columns, carried) | indent(8) }}
{% if by_sequence %}
        CASE WHEN _time_before > _valid_from THEN concat_ws(', ', _carried, '_valid_from') ELSE _carried END AS _carried,
        CASE WHEN _time_before > _valid_from THEN _time_before ELSE _valid_from END AS _valid_from,
{% else %}
        _carried, _valid_from,
{% endif %}
        {{ (passed_on + ["_is_delete", "_is_new", "_is_end", "_place"]) | join(", ") }}
    FROM preceded
) AS filled
