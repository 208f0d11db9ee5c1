-- A guard, for --rekey. The new keys that several {{ "current versions" if keeps_versions else "stored rows" }} have.
SELECT {{ key | join(", ") }}
FROM target
{% if keeps_versions %}
WHERE _is_current
{% endif %}
GROUP BY {{ key | join(", ") }}
HAVING count(*) > 1
