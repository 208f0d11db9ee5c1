SELECT id, name, city
FROM silver.customer_clean
WHERE _is_current
