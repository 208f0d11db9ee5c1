-- The same, with those values in each version that has a repeat.
{% set has_repeat = "as_delivered._holds AND last_repeats._valid_from IS NOT NULL" %}
SELECT
    as_delivered.* REPLACE (
{% for c in shown %}
        CASE WHEN {{ has_repeat }} THEN last_repeats.{{ c }} ELSE as_delivered.{{ c }} END AS {{ c }}{{ "," if not loop.last }}
{% endfor %}
    ),
{% for c in shown %}
    as_delivered.{{ c }} AS _own_{{ loop.index }},
{% endfor %}
    {{ has_repeat }} AND ({{ differs("last_repeats", "as_delivered", shown) | indent(8) }}) AS _is_overwritten
FROM as_delivered
LEFT JOIN last_repeats ON {{ same("last_repeats", "as_delivered", event) | indent(4) }}
