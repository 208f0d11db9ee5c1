-- The rows that enter the table.
{% for part in parts %}
{{ "UNION ALL " if not loop.first }}SELECT * FROM {{ part }}
{% endfor %}
{% if adds_member %}
UNION ALL BY NAME SELECT * FROM unknown_member
{% endif %}
