-- A check, for --rekey. The new keys that several {{ "current versions" if strategy == "scd2" else "stored rows" }} have: any row here fails the run.
SELECT {{ key | join(", ") }}
FROM target
{% if strategy == "scd2" %}
WHERE _is_current
{% endif %}
GROUP BY {{ key | join(", ") }}
HAVING count(*) > 1
