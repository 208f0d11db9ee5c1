-- A guard. The deletes that have no key{{ " and are no truncates" if truncate_when }}. Dropping one would leave the rows that it means.
SELECT delivered.{{ time.column }}
FROM {{ rows }} AS delivered
WHERE {{ keyless("delivered", key) }}
    AND ({{ delete_when }}) IS TRUE
{% if truncate_when %}
    AND ({{ truncate_when }}) IS NOT TRUE
{% endif %}
