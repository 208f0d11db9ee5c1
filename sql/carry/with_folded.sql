-- One event for each key, time and sequence.
SELECT {{ listed("delivered", source_columns + ["_carried"] + batch_helpers) }}
FROM events AS delivered
WHERE NOT EXISTS (SELECT 1 FROM crowded WHERE {{ same("crowded", "delivered", row_key) | indent(4) }})
UNION ALL
SELECT * FROM folded
