-- The events in `fetched`. The log leaves out a long value that stays as it is, even if its row gets a new key.
-- A row of the kind {{ moved_from }} then has the key under which the table has that value.
SELECT delivered.*{% if lacking %} REPLACE (
{% for c in lacking %}
    CASE WHEN origins._is_origin AND {{ has_placeholder("delivered." ~ c.column, c) }} THEN origins.{{ c.column }} ELSE delivered.{{ c.column }} END AS {{ c.column }}{{ "," if not loop.last }}
{% endfor %}
){% endif %}

FROM fetched AS delivered
LEFT JOIN (
    SELECT {% for c in lacking %}stored.{{ c.column }}, {% endfor %}fetched.{{ position }}, TRUE AS _is_origin
    FROM fetched
    LEFT JOIN active AS stored ON {{ same("fetched", "stored", key) | indent(8) }}
    WHERE fetched.{{ kind }} = {{ moved_from }}
) AS origins ON origins.{{ position }} = delivered.{{ position }}
WHERE delivered.{{ kind }} <> {{ moved_from }}
