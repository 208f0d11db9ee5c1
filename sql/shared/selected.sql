-- The rows that `where` lets through. The others are no part of this run.
SELECT *
FROM source
WHERE {{ filter }}
