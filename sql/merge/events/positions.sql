-- The position and the time of each delivered event, and of all that the table knows.
SELECT {{ columns | join(", ") }}, TRUE AS _is_new FROM {{ candidates }}
UNION ALL
SELECT {{ columns | join(", ") }}, FALSE FROM target
{% if remembers %}
UNION ALL BY NAME
SELECT *, FALSE AS _is_new FROM remembered
{% endif %}
