-- Every row that this run writes.
{% for part in entering %}
{% if not loop.first %}
UNION ALL
{% endif %}
SELECT * FROM {{ part }}
{% endfor %}
