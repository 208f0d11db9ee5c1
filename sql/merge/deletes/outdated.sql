-- The keys for which a remembered delete has a higher sequence than the delivered row.
SELECT {{ listed("delivered", key) }}, TRUE AS _is_outdated
FROM batch AS delivered
WHERE EXISTS (
    SELECT 1 FROM remembered AS stored
    WHERE {{ same("stored", "delivered", key) | indent(8) }}
        AND ({{ higher("stored", "delivered", order) | indent(12) }})
)
