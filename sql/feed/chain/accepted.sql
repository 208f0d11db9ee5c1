-- The events to store: all but those that equal their rival.
SELECT delivered.*
FROM batch AS delivered
WHERE NOT EXISTS (
    SELECT 1 FROM rivals AS stored
    WHERE {{ same("stored", "delivered", row_key) | indent(8) }}
        AND NOT ({{ differs("delivered", "stored", ["_is_delete", "_carried"] + tracked) | indent(12) }})
)
