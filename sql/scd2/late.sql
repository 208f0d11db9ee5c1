-- The keys that come late: some stored version, current or not, has a higher sequence than the delivered row.
SELECT {% for c in key %}batch.{{ c }}, {% endfor %}TRUE AS _is_late
FROM batch
WHERE EXISTS (
    SELECT 1 FROM target AS stored
    WHERE {{ same("stored", "batch", key) | indent(8) }}
        AND ({{ higher("stored", "batch", sequence) | indent(12) }})
)
