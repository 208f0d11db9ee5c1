-- A guard, as no row of this extract has a member for the key. Its rows that are no truncates.
SELECT delivered.{{ time.column if is_feed else (order + place)[0].column }}
FROM {{ rows }} AS delivered
WHERE ({{ truncate_when }}) IS NOT TRUE
