-- The keys whose {{ "current version" if strategy == "scd2" else "stored row" }} does not stay as it is, and why.
SELECT {{ key | join(", ") }}, _outcome
FROM changes
WHERE _outcome NOT IN ('insert'{{ ", 'late'" if sequence }})
{% if deletes_missing %}
UNION ALL
SELECT {{ key | join(", ") }}, 'missing' AS _outcome
FROM missing
{% endif %}
