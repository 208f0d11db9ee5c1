{% if unknown_member %}
-- The rows with a whole key. On a table with an unknown member, a NULL in any key column drops the row.
{% else %}
-- The rows that have a key. A row whose key columns are all NULL is dropped.
{% endif %}
{% if delete_when %}
-- A delete row is one for which `delete_when` is true; NULL is not true.
{% if truncate_when %}
-- A truncate stays too, as a delete row without a key. It loses its values, which would be nobody's to erase.
SELECT
    * REPLACE (
{% for c in not_of_truncates %}
        CASE WHEN ({{ truncate_when }}) IS NOT TRUE THEN {{ c }} END AS {{ c }}{{ "," if not loop.last }}
{% endfor %}
    ),
{% else %}
SELECT
    *,
{% endif %}
    ({{ delete_when }}) IS TRUE AS _is_delete
{% else %}
SELECT *
{% endif %}
FROM {{ "passed" if checks.quarantining else rows }}
{% for c in key %}
{{ "WHERE" if loop.first else ("    AND" if unknown_member else "    OR") }} {{ c }} IS NOT NULL
{% endfor %}
{% if truncate_when %}
    OR ({{ truncate_when }}) IS TRUE
{% endif %}
