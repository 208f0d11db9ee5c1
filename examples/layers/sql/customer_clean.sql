SELECT id, trim(name) AS name, initcap(trim(city)) AS city
FROM bronze.customer
WHERE _is_current
