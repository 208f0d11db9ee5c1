-- A guard, as the sequence orders the events. The keys of those that have none.
SELECT {{ key | join(", ") }}
FROM {{ candidates }} AS delivered
WHERE {{ keyless("delivered", sequence) }}
