-- {{ purpose }}
SELECT *{{ " EXCLUDE (_row_id)" if not keeps_ids }}
FROM target
WHERE _row_id IN (SELECT _row_id FROM {{ ids }})
