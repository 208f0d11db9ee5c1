-- The timeline's timestamps, each with the one after it.
SELECT _at, lead(_at) OVER (ORDER BY _at) AS _next
FROM known
