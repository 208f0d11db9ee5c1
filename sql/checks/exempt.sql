-- The rows of `{{ rows }}`, marked for each check that would find NULL where a value has been erased.
-- Such a check does not judge that key.
SELECT
    delivered.*,
{% for exemption in checks.exemptions %}
    ({{ is_erased(exemption.rules) }}) AS {{ exemption.mark }}{{ "," if not loop.last }}
{% endfor %}
FROM {{ rows }} AS delivered
{{ erased_joins("delivered", erasures) }}
