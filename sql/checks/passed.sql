-- The other rows. Only these are loaded.
SELECT {{ checks.columns }}
FROM {{ "exempt" if checks.exemptions else rows }}
{% for check in checks.quarantining %}
{{ "WHERE" if loop.first else "    AND" }} {{ verdict(check, filter, delete_when) }} IS NOT FALSE
{% endfor %}
