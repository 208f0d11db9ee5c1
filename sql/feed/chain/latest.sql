-- The time of each key's last stored event.
SELECT {{ key | join(", ") }}, max(_valid_from) AS _latest
FROM known
WHERE NOT _is_new
GROUP BY {{ key | join(", ") }}
