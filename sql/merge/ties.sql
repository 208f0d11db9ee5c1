-- A check, for `on_duplicates: fail`. The keys whose tied rows differ: any row here fails the run.
SELECT DISTINCT {{ key | join(", ") }}
FROM ranked
WHERE _tier = 1 AND _place > 1
