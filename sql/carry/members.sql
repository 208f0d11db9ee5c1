-- The delivered rows{{ " that have lost no tie" if not place }}, and what the table knows of their keys. A stored row lacks no value, as it has been filled in.
SELECT *, {{ "FALSE AS _is_delete, " if not delete_flag }}_carried AS _lacking, TRUE AS _is_new
FROM {{ candidates }}
{% if not place %}
QUALIFY row_number() OVER {{ best_first(key_and_sequence, [], delete_flag + tie_breakers) }} = 1
{% endif %}
UNION ALL BY NAME
SELECT {{ listed("stored", key_and_sequence + carried | map(attribute="column") | list) }}, stored._carried, stored._is_deleted AS _is_delete, FALSE AS _is_new
FROM target AS stored
WHERE {{ "stored._is_current AND " if keeps_versions }}EXISTS (SELECT 1 FROM {{ candidates }} WHERE {{ same(candidates, "stored", key) | indent(4) }})
{% if remembers %}
UNION ALL BY NAME
SELECT remembered.*, TRUE AS _is_delete, FALSE AS _is_new
FROM remembered
WHERE EXISTS (SELECT 1 FROM {{ candidates }} WHERE {{ same(candidates, "remembered", key) | indent(4) }})
    AND NOT EXISTS (SELECT 1 FROM active WHERE {{ same("active", "remembered", key) | indent(8) }})
{% endif %}
