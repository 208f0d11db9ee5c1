-- A guard. A delete may have only the source's primary key, and NULL or a type's zero in its other columns.
-- These have such a value in a key that no row has{{ ", or in a column that orders them" if ordering }}.
SELECT {{ listed("delivered", key + ordering) }}
FROM {{ rows }} AS delivered
WHERE delivered.{{ kind }} = {{ delete }}
    AND ({% for c in key %}{{ is_hollow("delivered." ~ c) }}{{ " OR " if not loop.last }}{% endfor %})
    AND NOT EXISTS (SELECT 1 FROM target AS stored WHERE {{ same("stored", "delivered", key) | indent(8) }})
{% if remembers %}
    AND NOT EXISTS (SELECT 1 FROM remembered AS stored WHERE {{ same("stored", "delivered", key) | indent(8) }})
{% endif %}
{% if filter %}
    -- The row of a delete that has all its key may be one that `where` has left out.
    AND ({% for c in key %}(delivered.{{ c }} IS NULL OR CAST(delivered.{{ c }} AS VARCHAR) = ''){{ " OR " if not loop.last }}{% endfor %})
{% endif %}
    AND NOT EXISTS (SELECT 1 FROM source WHERE source.{{ kind }} <> {{ delete }} AND {{ same("source", "delivered", key) | indent(8) }})
{% if ordering %}
UNION ALL
SELECT {{ listed("delivered", key + ordering) }}
FROM {{ rows }} AS delivered
WHERE delivered.{{ kind }} = {{ delete }}
    AND ({% for c in ordering %}{{ is_hollow("delivered." ~ c) }}{{ " OR " if not loop.last }}{% endfor %})
{% endif %}
