-- A guard. It has a row if the extract has none, which would empty the table.
SELECT delivered_rows
FROM (SELECT count(*) AS delivered_rows FROM source) AS counted
WHERE delivered_rows = 0
