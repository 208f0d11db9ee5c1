-- Each row is an event: at this time, this key had these values{{ " or was deleted" if delete_flag }}. An event's time is its `_valid_from`.
SELECT
    delivered.*,
{% if not delete_flag %}
    FALSE AS _is_delete,
{% endif %}
    {{ instant("delivered", time) }} AS _valid_from
FROM {{ candidates }} AS delivered
