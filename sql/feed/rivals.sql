-- The winners for whose key and time the batch has an event too, with all their values. Each is that event's rival.
SELECT *
FROM related
WHERE _row_id IN (
    SELECT stored._row_id
    FROM winners AS stored
    WHERE EXISTS (SELECT 1 FROM batch WHERE {{ same("batch", "stored", event) | indent(8) }})
)
