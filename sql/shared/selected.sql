-- The rows that `where` lets through. The others are no part of this run.
{% if truncate_when %}
-- A truncate has no values to judge, so it is left out only if the condition is false.
{% endif %}
SELECT *
FROM source
{% if truncate_when %}
WHERE coalesce({{ filter }}, {{ truncate_when }})
{% else %}
WHERE {{ filter }}
{% endif %}
