-- A guard, as an event has to have a time. The keys of the rows that have none.
SELECT {{ key | join(", ") }}
FROM {{ candidates }}
WHERE {{ time.column }} IS NULL
