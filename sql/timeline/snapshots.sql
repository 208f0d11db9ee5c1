-- The delivered rows, each with the timestamp of its snapshot.
SELECT
{% for c in columns %}
    delivered.{{ c }},
{% endfor %}
{% if timestamp_column %}
    delivered.{{ timestamp_column }} AS _at
FROM {{ rows }} AS delivered
{% else %}
    run.snapshot_time AS _at
FROM {{ rows }} AS delivered
CROSS JOIN run
{% endif %}
