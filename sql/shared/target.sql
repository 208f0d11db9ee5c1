-- The stored rows, with the unknown member under its new key. A column that leaves the key becomes NULL, like its others.
{% set is_member %}
NOT stored._is_deleted{% for c in former_key %} AND (stored.{{ c }} IS NOT DISTINCT FROM run.former_unknown_key_{{ loop.index }}){% endfor %}
{% endset %}
SELECT stored.* REPLACE (
{% for c, value in changed %}
    CASE WHEN {{ is_member }} THEN {{ value }} ELSE stored.{{ c }} END AS {{ c }}{{ "," if not loop.last }}
{% endfor %}
)
FROM unmoved AS stored
CROSS JOIN run
