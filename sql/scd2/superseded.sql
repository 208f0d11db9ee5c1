-- For a note. How many dropped duplicates have a lower sequence than their key's kept row, and so were earlier changes.
SELECT count(*) AS _noted
FROM {{ candidates }} AS delivered
WHERE EXISTS (
    SELECT 1 FROM batch
    WHERE {{ same("batch", "delivered", key) | indent(8) }}
        AND ({{ differs("batch", "delivered", sequence) | indent(12) }})
)
