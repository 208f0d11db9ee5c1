-- The keys that come more than once. Only their rows need the window below.
SELECT {{ key | join(", ") }}
FROM {{ candidates }}
GROUP BY {{ key | join(", ") }}
HAVING count(*) > 1
