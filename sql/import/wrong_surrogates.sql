-- A guard. The surrogate keys that are NULL{{ ", are the unknown member's" if unknown_member }} or come more than once.
SELECT {{ surrogate_key }}, count(*) AS _rows
FROM {{ intervals }}
GROUP BY {{ surrogate_key }}
HAVING count(*) > 1 OR {{ surrogate_key }} IS NULL{% if unknown_member %} OR {{ surrogate_key }} = -1{% endif +%}
