-- A key has at most one {{ "current version" if strategy == "scd2" else "row" }}.
SELECT {{ key | join(", ") }}, count(*) AS _copies
FROM target
{% if strategy == "scd2" %}
WHERE _is_current
{% endif %}
GROUP BY {{ key | join(", ") }}
HAVING count(*) > 1
