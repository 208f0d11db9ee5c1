-- A guard. The rows whose start or end holds something that is no date or time.
SELECT {{ listed("delivered", key + [start.column, end.column]) }}
FROM {{ rows }} AS delivered
{% for time in [start, end] if time.kind == "other" %}
{{ "WHERE" if loop.first else "    OR" }} (delivered.{{ time.column }} IS NOT NULL AND {{ instant("delivered", time) }} IS NULL)
{% endfor %}
