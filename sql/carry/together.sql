-- Those events.
SELECT delivered.*
FROM events AS delivered
WHERE EXISTS (SELECT 1 FROM crowded WHERE {{ same("crowded", "delivered", row_key) | indent(4) }})
