-- The stored rows with those extents leave the table, to be written anew. These are their ids.
SELECT stored._row_id
FROM target AS stored
WHERE EXISTS (
    SELECT 1 FROM leaving WHERE {{ same("leaving", "stored", [from, to]) | indent(8) }}
)
