-- A guard. The delivered rows that have the unknown member's key.
SELECT {{ listed("keyed", key) }}
FROM keyed
CROSS JOIN run
WHERE {{ has_sentinel("keyed", key) | indent(4) }}
{% if truncate_when %}
    -- Only a truncate comes this far without a key.
    AND NOT ({{ keyless("keyed", key) }})
{% endif %}
