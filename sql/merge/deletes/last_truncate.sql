-- The last truncate{{ ", whether it is delivered or remembered" if remembers }}. Only a truncate has no key.
SELECT *
FROM (
    SELECT {% for c in key_and_sequence %}{{ c }}, {% endfor %}{% for part in place %}{{ part.column }}, {% endfor %}TRUE AS _is_new
    FROM {{ unswept }} AS delivered
    WHERE {{ keyless("delivered", key) }}
{% if remembers %}
    UNION ALL
    SELECT *, {{ "NULL, " if place }}FALSE FROM remembered WHERE {{ keyless("remembered", key) }}
{% endif %}
) AS truncates
QUALIFY row_number() OVER {{ best_first(key, order + place, ["_is_new"]) }} = 1
