-- The events to store: those that have no rival, and those that differ from theirs.
SELECT delivered.*
FROM batch AS delivered
LEFT JOIN rivals AS stored ON {{ same("stored", "delivered", row_key) | indent(4) }}
WHERE stored._valid_from IS NULL
    OR {{ differs("delivered", "stored", ["_is_delete", "_carried"] + tracked) | indent(4) }}
