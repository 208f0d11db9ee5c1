-- The file's rows in the table's columns. An end that is NULL or in the year 9999 is open.
{% if unknown_member %}
-- An unknown member without values is left out, as the table gets its own.
{% endif %}
SELECT
{% if versions_are_numbered %}
    CAST(source.{{ surrogate_key }} AS BIGINT) AS {{ surrogate_key }},
{% endif %}
{% for c in columns %}
    source.{{ c }},
{% endfor %}
{% if marker %}
    (lower(CAST(source.{{ marker }} AS VARCHAR)) IN ({{ true_words }})) IS TRUE AS _is_marker,
{% endif %}
    {{ instant("source", start) }} AS _valid_from,
    CASE WHEN {{ instant("source", end) }} < run.end_of_time THEN {{ instant("source", end) }} END AS _valid_to
FROM {{ rows }}{{ " AS source" if rows != "source" }}
CROSS JOIN run
{% if unknown_member %}
WHERE NOT (
    {{ has_sentinel("source", key) | indent(4) }}
{% for c in columns if c not in key %}
    AND source.{{ c }} IS NULL
{% endfor %}
)
{% endif %}
