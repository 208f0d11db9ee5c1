-- The stored rows that `leaving` names.
SELECT stored.*
FROM target AS stored
WHERE {{ "stored._is_current AND " if strategy == "scd2" }}EXISTS (
    SELECT 1 FROM leaving
    WHERE {{ same("leaving", "stored", identity) | indent(8) }}
)
