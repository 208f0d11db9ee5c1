-- The last delivered row of each key{{ ", time and sequence" if is_feed }}, with its carried values{{ " as far as the others of these give them" if is_feed }}.
SELECT
    {{ filled_in(source_columns, carried) | indent(4) }}
{% if is_feed %}
    nullif(substr(concat(
        '.',
{% for c in carried %}
        CASE WHEN {{ names("_carried", c) }} AND _was_null_{{ loop.index }} IS NULL THEN {{ c.entry }} ELSE '' END{{ "," if not loop.last }}
{% endfor %}
    ), 4), '') AS {% endif %}{{ "" if is_feed else "    " }}{{ (["_carried"] + batch_helpers) | join(", ") }}
FROM {{ preceded }}
{% if not is_feed %}
WHERE _is_new
{% endif %}
QUALIFY row_number() OVER (PARTITION BY {{ row_key | join(", ") }} ORDER BY _place DESC) = 1
