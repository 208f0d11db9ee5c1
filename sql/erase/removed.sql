-- Every stored row and version of the erased keys, by its id.{{ " The unknown member is nobody's, and stays." if unknown_member }}
SELECT stored._row_id
FROM target AS stored
{{ erased_joins("stored", erasures) }}
{% if unknown_member %}
CROSS JOIN run
{% endif %}
WHERE ({{ is_erased(erasures.rules) }})
{% if unknown_member %}
    AND NOT ({{ has_sentinel("stored", key) | indent(8) }})
{% endif %}
