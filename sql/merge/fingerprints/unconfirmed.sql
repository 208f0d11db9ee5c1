-- The keys with a record that has not simply given or confirmed their current row. Such a record has to be read each time.
SELECT {{ key | join(", ") }} FROM source WHERE {{ key | join(" IS NULL OR ") }} IS NULL
{% if filter %}
UNION ALL
SELECT {{ key | join(", ") }} FROM source WHERE ({{ filter }}) IS NOT TRUE
{% endif %}
{% if erasures.rules %}
UNION ALL
SELECT {{ listed("delivered", key) }}
FROM source AS delivered
{{ erased_joins("delivered", erasures) }}
WHERE {{ is_erased(erasures.rules) }}
{% endif %}
{% for step in row_checks %}
UNION ALL
SELECT {{ key | join(", ") }} FROM {{ step }}
{% endfor %}
{% if delete_when %}
UNION ALL
SELECT {{ key | join(", ") }} FROM keyed WHERE _is_delete
{% endif %}
{% if "late" in outcomes %}
UNION ALL
SELECT {{ key | join(", ") }} FROM changes WHERE _outcome = 'late'
{% endif %}
