-- The active keys that this extract speaks for: those whose stored scope values occur in it.
SELECT stored.*
FROM active AS stored
WHERE EXISTS (
    SELECT 1 FROM (SELECT DISTINCT {{ scope | join(", ") }} FROM batch) AS delivered
    WHERE {{ same("delivered", "stored", scope) | indent(8) }}
)
