-- The keys that are only active in the table, or only among those that the database has listed as unchanged.
SELECT
{% for c in key %}
    coalesce(listed.{{ c }}, stored.{{ c }}) AS {{ c }},
{% endfor %}
    stored._is_deleted IS NULL AS _is_lacking
FROM (SELECT * FROM listed WHERE NOT ({{ keyless("listed", key) }})) AS listed
FULL JOIN active AS stored ON {{ same("listed", "stored", key) | indent(4) }}
WHERE stored._is_deleted IS NULL OR ({{ keyless("listed", key) }})
