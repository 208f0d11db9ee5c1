-- The keys that have a row from before it: a delivered one, or an active one if the truncate is delivered.
SELECT {{ listed("delivered", key) }}
FROM {{ unswept }} AS delivered
CROSS JOIN last_truncate
WHERE NOT ({{ keyless("delivered", key) }}) AND CASE
    WHEN last_truncate._is_new THEN ({{ higher("delivered", "last_truncate", order + place) | indent(8) }}) IS NOT TRUE
    ELSE {{ higher("last_truncate", "delivered", order + place) | indent(8) }}
END
UNION
SELECT {{ listed("stored", key) }}
FROM active AS stored
CROSS JOIN last_truncate
WHERE last_truncate._is_new{% if order %} AND ({{ higher("stored", "last_truncate", order) | indent(4) }}) IS NOT TRUE{% endif +%}
{% if carried %}
UNION
-- A later row may have carried a value across a truncate that comes only now.
SELECT {{ listed("stored", key) }}
FROM active AS stored
CROSS JOIN last_truncate
WHERE last_truncate._is_new AND stored._carried IS NOT NULL
{%- if remembers +%}
    AND NOT EXISTS (SELECT 1 FROM remembered WHERE {{ same("remembered", "last_truncate", key_and_sequence) | indent(8) }})
{%- endif +%}
{% endif %}
