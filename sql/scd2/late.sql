-- The keys that come late: some stored version, current or not, has a higher sequence than the delivered row.
SELECT {{ listed("delivered", key) }}, TRUE AS _is_late
FROM batch AS delivered
WHERE EXISTS (
    SELECT 1 FROM target AS stored
    WHERE {{ same("stored", "delivered", key) | indent(8) }}
        AND ({{ higher("stored", "delivered", order) | indent(12) }})
)
