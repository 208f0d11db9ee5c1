-- The scope values that this extract speaks for. A key with other stored values is never missing.
{% if scope_steps | length == 1 %}
SELECT DISTINCT {{ scope | join(", ") }}, TRUE AS _is_delivered
FROM batch
{% else %}
-- A row that is set aside or left out shows that its scope has been delivered all the same.
{% for step in scope_steps %}
{{ "UNION " if not loop.first }}SELECT {{ scope | join(", ") }}, TRUE AS _is_delivered FROM {{ step }}
{% endfor %}
{% endif %}
