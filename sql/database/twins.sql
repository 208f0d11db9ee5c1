-- A guard. The keys that several rows of the copy have. Their events would be taken for those of one row.
SELECT {{ key | join(", ") }}
FROM {{ copy }} AS delivered
WHERE NOT ({{ keyless("delivered", key) }})
GROUP BY {{ key | join(", ") }}
HAVING count(*) > 1
