-- The rows of `{{ before }}` that may be stored.
-- A key that is erased whole loses its rows, and any other its erased columns.
{% if erasures.nulled %}
SELECT delivered.* REPLACE (
{% for nulled in erasures.nulled %}
    CASE WHEN {{ is_spared(nulled.rules) }} THEN delivered.{{ nulled.column }} END AS {{ nulled.column }}{{ "," if not loop.last }}
{% endfor %}
)
{% else %}
SELECT delivered.*
{% endif %}
FROM {{ before }} AS delivered
{{ erased_joins("delivered", erasures) }}
{% if erasures.removing %}
{% if truncate_when %}
-- A truncate is every key's. The key that its row may have is never stored.
WHERE ({{ is_spared(erasures.removing) }}) OR ({{ truncate_when }}) IS TRUE
{% else %}
WHERE {{ is_spared(erasures.removing) }}
{% endif %}
{% endif %}
