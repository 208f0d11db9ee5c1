-- The keys that have several records. Only together do those say which one counts.
SELECT {{ key | join(", ") }}
FROM keyed
GROUP BY {{ key | join(", ") }}
HAVING count(*) > 1
