-- Those that come after their rival only because they are delivered later. A dated file that comes late may have none.
SELECT {{ listed("delivered", event) }}
FROM accepted AS delivered
WHERE EXISTS (SELECT 1 FROM rivals WHERE {{ same("rivals", "delivered", row_key) | indent(4) }})
