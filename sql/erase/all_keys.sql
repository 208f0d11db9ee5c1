-- The values that the table has in the column of a key.
SELECT DISTINCT stored.{{ key[0] }} AS key_1
FROM target AS stored
